package conformance

import (
	"fmt"
	"image"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// classes are 1, 5 and 9 in no order, so that any blend of them is a new class.
func classes(_, x, y int) int32 { return int32(1 + (x*x+7*y+x*y)%3*4) }

// paletted shows the three classes in grey levels, and every other index in white.
func paletted(t *testing.T, spec fixture.Spec, args ...string) []byte {
	t.Helper()
	shades := slices.Repeat([]int32{255}, 256)
	shades[1], shades[5], shades[9] = 10, 50, 90
	return fixture.Wrap(fixture.OpenJPEG(t, fixture.Paint(spec, classes), args...), fixture.Colr(fixture.SRGB),
		fixture.Pclr(raster.Format{Depth: 8}, shades, shades, shades), fixture.Cmap(fixture.Mapping{}, fixture.Mapping{Column: 1}, fixture.Mapping{Column: 2}))
}

func TestAPaletteIsReducedByPicking(t *testing.T) {
	s := startServer(t)
	spec := fixture.Spec{Width: 101, Height: 75, Origin: image.Pt(5, 3)}
	file := upload(t, s.url, paletted(t, spec, "-t", "48,40", "-n", "4"))
	s.onEachBackend(t, func(t *testing.T, backend string) {
		for reduce := 1; reduce <= 3; reduce++ {
			for _, region := range []image.Rectangle{image.Rect(0, 0, 101, 75), image.Rect(30, 21, 77, 60)} {
				step, canvas := 1<<reduce, region.Add(spec.Origin)
				var want []int32
				for y := (canvas.Min.Y + step - 1) / step * step; y < canvas.Max.Y; y += step {
					for x := (canvas.Min.X + step - 1) / step * step; x < canvas.Max.X; x += step {
						want = append(want, 10*classes(0, x-spec.Origin.X, y-spec.Origin.Y))
					}
				}
				query := fmt.Sprintf("bands=2&reduce=%d&region=%d,%d,%d,%d", reduce, region.Min.X, region.Min.Y, region.Dx(), region.Dy())
				pixels := file.pixels(t, backend, query, raster.Format{Depth: 8})
				if got := fixture.Samples(pixels[0]); !slices.Equal(got, want) {
					t.Fatalf("%s gives %v, want %v", query, got, want)
				}
				file.checkStats(t, backend, query, pixels)
			}
		}
	})
}

func TestReducedClassesAreTheFilesOwn(t *testing.T) {
	s := startServer(t)
	plain := upload(t, s.url, fixture.OpenJPH(t, fixture.Paint(fixture.Spec{Width: 100, Height: 76}, classes)))
	// The third component has half the samples each way, and is repeated to the size of the others.
	spec := fixture.Spec{Width: 100, Height: 76, Components: 3, Subsampling: []image.Point{{1, 1}, {1, 1}, {2, 2}}}
	repeated := upload(t, s.url, fixture.Wrap(fixture.OpenJPH(t, fixture.Paint(spec, classes), "-tile_size", "{38,26}"), fixture.Colr(fixture.SRGB)))
	histogram := func(step, repeat int) (h [2][]float64) {
		h = [2][]float64{{0, 0, 0}, {1, 5, 9}}
		for y := 0; y < 76; y += step {
			for x := 0; x < 100; x += step {
				h[0][classes(0, x/repeat, y/repeat)/4]++
			}
		}
		return h
	}
	s.onEachBackend(t, func(t *testing.T, backend string) {
		for _, c := range []struct {
			file  stored
			query string
			want  [2][]float64
		}{
			{plain, "reduce=2", histogram(4, 1)},
			{repeated, "reduce=2&bands=3", histogram(4, 2)},
		} {
			m := c.file.measure(t, backend, "categorical=true&"+c.query)
			if got := m.Bands[0].Histogram; fmt.Sprint(got) != fmt.Sprint(c.want) || len(m.Warnings) > 0 {
				t.Errorf("%s gives %v, want %v; warnings: %v", c.query, got, c.want, m.Warnings)
			}
		}
		counts := histogram(2, 1)[0]
		for _, query := range []string{"nodata=9", "mask=b1!=9", "mask=b1+in+(1,5)"} {
			plain.wantBands(t, backend, "reduce=1&"+query, counts[0]+counts[1], (counts[0]+5*counts[1])/(counts[0]+counts[1]))
		}
	})
}
