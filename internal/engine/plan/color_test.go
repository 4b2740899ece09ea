package plan_test

import (
	"bytes"
	"fmt"
	"image"
	"math"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func mustMatch(t *testing.T, got, want []raster.Band, peak int) {
	t.Helper()
	if err := fixture.Compare(got, want, peak); err != nil {
		t.Fatal(err)
	}
}

func paint(format raster.Format, size image.Point, value func(x, y int) int32) raster.Band {
	band := raster.NewBand(format, size.X, size.Y)
	for i := range size.X * size.Y {
		band.SetRow(i%size.X, i/size.X, []int32{value(i%size.X, i/size.X)})
	}
	return band
}

func sampleAt(b raster.Band, x, y int) int32 {
	var one [1]int32
	b.Row(x, y, one[:])
	return one[0]
}

func profile(space string) []byte {
	data := make([]byte, 200)
	copy(data[16:], space)
	return data
}

func TestPalette(t *testing.T) {
	picture := fixture.Generate(fixture.Spec{Width: 33, Height: 32, Depth: 3, Components: 2})
	format, columns := raster.Format{Depth: 12, Signed: true}, [][]int32{{-2048, 5, 6, 7, 2047}, {1, -1, 2, -2, 3}}
	f := inMemory(t, fixture.Wrap(fixture.OpenJPEG(t, picture), fixture.Colr(fixture.Gray), fixture.Pclr(format, columns...),
		fixture.Cmap(fixture.Mapping{Component: 1, Column: 1}, fixture.Mapping{Column: -1}, fixture.Mapping{Component: 1})))
	lookUp := func(column []int32) raster.Band {
		return paint(format, image.Pt(33, 32), func(x, y int) int32 { return column[min(sampleAt(picture.Bands[1], x, y), 4)] })
	}
	mustMatch(t, f.bands(t, plan.Options{}), []raster.Band{lookUp(columns[1]), picture.Bands[0], lookUp(columns[0])}, 0)
	mustMatch(t, f.bands(t, plan.Options{Raw: true}), picture.Bands, 0)
}

func TestChannelOrderAndMeaning(t *testing.T) {
	picture := fixture.Generate(fixture.Spec{Width: 32, Height: 32, Components: 4})
	icc := profile("RGB ")
	f := inMemory(t, fixture.Wrap(fixture.OpenJPEG(t, picture), fixture.Colr(14), fixture.ColrICC(icc), fixture.Colr(fixture.SYCC),
		fixture.Res(400, 200), fixture.Cdef(
			fixture.Definition{Channel: 0, Type: 2}, fixture.Definition{Channel: 1, Color: 3},
			fixture.Definition{Channel: 2, Color: 2}, fixture.Definition{Channel: 3, Color: 1})))
	img, warnings := f.decode(t, plan.Options{})
	b := picture.Bands
	mustMatch(t, img.Bands, []raster.Band{b[3], b[2], b[1], b[0]}, 0)
	if !bytes.Equal(img.ICC, icc) || len(warnings) > 0 {
		t.Errorf("got %d bytes of profile and the warnings %v", len(img.ICC), warnings)
	}
	for want, o := range map[string]plan.Options{
		"space 2, profile 200, alpha true true, 400x200":   {},
		"space 2, profile 200, alpha false false, 200x100": {Bands: []int{1, 2, 3}, Reduce: 1},
		"space 0, profile 0, alpha true true, 400x200":     {Bands: []int{2, 4}},
		"space 0, profile 0, alpha false false, 400x200":   {Raw: true},
	} {
		m := f.choose(t, o).Meaning
		if got := fmt.Sprintf("space %d, profile %d, alpha %v %v, %gx%g", m.Space, len(m.ICC), m.Alpha, m.Premultiplied, m.ResolutionX, m.ResolutionY); got != want {
			t.Errorf("%+v: got %s, want %s", o, got, want)
		}
	}
}

func TestWhatCannotBeAppliedComesAsStored(t *testing.T) {
	plain := fixture.Spec{Width: 36, Height: 36, Components: 3}
	signed, uneven, grey := plain, plain, fixture.Spec{Width: 32, Height: 32}
	signed.Signed, uneven.Subsampling = true, []image.Point{{2, 1}, {3, 1}, {3, 1}}
	for _, c := range []struct {
		spec    fixture.Spec
		box     []byte
		warning string
	}{
		{plain, fixture.Colr(14), "color_not_converted"},
		{plain, fixture.Colr(24), "color_not_converted"},
		{plain, fixture.ColrICC(profile("Lab ")), "color_not_converted"},
		{signed, fixture.Colr(fixture.SYCC), "color_not_converted"},
		{uneven, fixture.Colr(fixture.SYCC), "color_not_converted"},
		{grey, fixture.Colr(fixture.SYCC), "header_mismatch"},
		{plain, fixture.Cdef(fixture.Definition{Channel: 3, Color: 1}), "bad_channel_definition"},
		{plain, fixture.Cdef(fixture.Definition{Channel: 1, Color: 1}, fixture.Definition{Channel: 2, Color: 1}), "bad_channel_definition"},
		{plain, fixture.Cmap(fixture.Mapping{Component: 3, Column: -1}), "bad_component_mapping"},
	} {
		picture := fixture.Generate(c.spec)
		f := inMemory(t, fixture.Wrap(fixture.OpenJPEG(t, picture, "-n", "2", "-mct", "0"), c.box))
		img, warnings := f.decode(t, plan.Options{})
		mustMatch(t, img.Bands, picture.Bands, 0)
		if !slices.Equal(codes(warnings), []string{c.warning}) || img.Space != raster.Unknown {
			t.Errorf("box %q: got the warnings %v and the space %d, want %s", c.box, warnings, img.Space, c.warning)
		}
		if raw := f.choose(t, plan.Options{Raw: true}); len(raw.Warnings) > 0 {
			t.Errorf("box %q: the raw components come with %v", c.box, raw.Warnings)
		}
	}
}

// repeated puts the raw components on the first one's grid, in the slow and obvious way.
func repeated(raw []raster.Band, grids []plan.Band, step image.Point) []raster.Band {
	full, bands := grids[0].Rect, raw[:1:1]
	for c := 1; c < len(raw); c++ {
		origin := grids[c].Rect.Min
		bands = append(bands, paint(raw[c].Format, full.Size(), func(x, y int) int32 {
			return sampleAt(raw[c], max((full.Min.X+x)/step.X-origin.X, 0), max((full.Min.Y+y)/step.Y-origin.Y, 0))
		}))
	}
	return bands
}

func rgbOfYCC(ycc []raster.Band) (rgb []raster.Band) {
	for _, weights := range [][2]float64{{0, 1.402}, {-0.344136, -0.714136}, {1.772, 0}} {
		rgb = append(rgb, paint(ycc[0].Format, image.Pt(ycc[0].Width, ycc[0].Height), func(x, y int) int32 {
			v := float64(sampleAt(ycc[0], x, y)) + weights[0]*float64(sampleAt(ycc[1], x, y)-128) + weights[1]*float64(sampleAt(ycc[2], x, y)-128)
			return int32(min(max(math.Round(v), 0), 255))
		}))
	}
	return rgb
}

func TestRepeatedSamplesCrossTileBorders(t *testing.T) {
	for _, c := range []struct {
		origin, step image.Point
		tiles        string
	}{
		{image.Pt(0, 0), image.Pt(2, 2), "{20,12}"},
		{image.Pt(3, 5), image.Pt(2, 2), "{17,13}"},
		{image.Pt(1, 2), image.Pt(4, 3), "{21,14}"},
	} {
		spec := fixture.Spec{Width: 60, Height: 36, Origin: c.origin, Components: 3, Subsampling: []image.Point{{1, 1}, c.step, c.step}}
		stream := fixture.OpenJPH(t, fixture.Generate(spec), "-tile_size", c.tiles, "-num_decomps", "3", "-prog_order", "LRCP")
		bare := inMemory(t, stream)
		rgb, ycc := inMemory(t, fixture.Wrap(stream, fixture.Colr(fixture.SRGB))), inMemory(t, fixture.Wrap(stream, fixture.Colr(fixture.SYCC)))
		for reduce := range 4 {
			o := plan.Options{Reduce: reduce}
			want := repeated(bare.bands(t, o), bare.choose(t, o).Bands, c.step)
			mustMatch(t, rgb.bands(t, o), want, 0)
			converted := ycc.bands(t, o)
			mustMatch(t, converted, rgbOfYCC(want), 1)
			for _, region := range []image.Rectangle{image.Rect(0, 0, 1, 1), image.Rect(17, 9, 43, 27), image.Rect(20, 12, 60, 36)} {
				ycc.checkRegion(t, o, region, converted)
			}
			checkCover(t, ycc, ycc.choose(t, o), 50)
		}
	}
}
