package view_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	_ "image/png"
	"math"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/view"
	"github.com/subband-dev/subband/internal/view/iiif"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, file []byte) *view.Renderer { return openAs(t, file, view.Look{}) }

func openAs(t testing.TB, file []byte, look view.Look) *view.Renderer {
	t.Helper()
	e := engine.New(engine.Config{})
	t.Cleanup(e.Close)
	m, err := view.New(e, engine.CPU, memory.NewPools(memory.Budget{Results: 1 << 30, Small: 1 << 26})).Open(engine.Input{ID: "id", Source: source.FromBytes(file)}, look)
	must(t, err)
	return m
}

func parse(full image.Point, path string) (view.Request, error) {
	p := strings.Split(path, "/")
	r, err := iiif.Parse(full, p[0], p[1], p[2], p[3])
	return r.Request, err
}

func show(t *testing.T, m *view.Renderer, path string) *image.NRGBA {
	t.Helper()
	r, err := parse(m.Size(), path)
	must(t, err)
	rendered, err := m.Render(t.Context(), r)
	must(t, err)
	decoded, _, err := image.Decode(bytes.NewReader(rendered.File))
	must(t, err)
	picture := image.NewNRGBA(decoded.Bounds())
	draw.Draw(picture, picture.Rect, decoded, image.Point{}, draw.Src)
	return picture
}

func wantPixel(t *testing.T, picture *image.NRGBA, x, y int, want color.NRGBA, tolerance float64) {
	t.Helper()
	got := picture.NRGBAAt(x, y)
	for _, pair := range [][2]uint8{{got.R, want.R}, {got.G, want.G}, {got.B, want.B}, {got.A, want.A}} {
		if math.Abs(float64(pair[0])-float64(pair[1])) > tolerance {
			t.Fatalf("pixel %d,%d is %v, want %v", x, y, got, want)
		}
	}
}

func gray(v uint8) color.NRGBA { return color.NRGBA{v, v, v, 255} }

// npy holds value(x, band) in every row.
func npy[T any](descr string, width, height, bands int, value func(x, band int) T) []byte {
	header := fmt.Sprintf("%-117s\n", fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%d, %d, %d), }", descr, height, width, bands))
	samples := make([]T, width*bands)
	for i := range samples {
		samples[i] = value(i/bands, i%bands)
	}
	row, _ := binary.Append(nil, binary.LittleEndian, samples)
	return append([]byte("\x93NUMPY\x01\x00\x76\x00"+header), bytes.Repeat(row, height)...)
}

func TestStripsLeaveNoSeams(t *testing.T) {
	m := open(t, fixture.Read(t, fixture.HTTiled))
	for _, path := range []string{"full/max/0/default.png", "7,9,80,60/33,/0/default.png"} {
		m.SetStripPixels(1 << 22)
		whole := show(t, m, path)
		m.SetStripPixels(100)
		if !bytes.Equal(show(t, m, path).Pix, whole.Pix) {
			t.Errorf("%s differs in strips", path)
		}
	}
}

func TestARowLongerThanAStripShrinksInSlabs(t *testing.T) {
	m := open(t, npy("|u1", 25600, 2, 1, func(x, _ int) uint8 { return uint8(x / 100) }))
	m.SetStripPixels(999)
	for _, width := range []int{1, 7, 256} {
		picture := show(t, m, fmt.Sprintf("full/%d,1/0/default.png", width))
		wantPixel(t, picture, width/2, 0, gray(128), 1)
		wantPixel(t, picture, width/4, 0, gray(uint8((width/4*256+128)/width)), 1)
	}
}

func TestTheCoarsestResolutionThatServesIsDecoded(t *testing.T) {
	m := open(t, fixture.Read(t, fixture.Saturated))
	for size, want := range map[image.Point]int{{512, 512}: 0, {258, 10}: 0, {257, 257}: 1, {256, 256}: 1, {100, 100}: 2, {17, 17}: 4} {
		got, most, err := m.ReductionFor(size)
		must(t, err)
		if got != min(want, most) {
			t.Errorf("%v comes from reduce=%d, want %d", size, got, want)
		}
	}
}

func TestAPixelOnACoarseGridIsNotTakenFromIt(t *testing.T) {
	m := open(t, fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 64, Height: 64}, func(_, x, _ int) int32 { return int32(x % 2 * 200) })))
	wantPixel(t, show(t, m, "32,32,1,1/max/0/default.png"), 0, 0, gray(0), 0)
}

// Each file is a ramp from left to right, and each pixel is asked for alone.
func TestOneWindowServesEveryTile(t *testing.T) {
	ramp := func(spec fixture.Spec, first, step int32) []byte {
		spec.Width, spec.Height = 101, 32
		return fixture.OpenJPEG(t, fixture.Paint(spec, func(_, x, _ int) int32 { return first + step*int32(x) }))
	}
	for name, c := range map[string]struct {
		file                []byte
		left, middle, right uint8
	}{
		"4 bits":          {ramp(fixture.Spec{Depth: 4}, 5, 0), 85, 85, 85},
		"dim 8 bits":      {ramp(fixture.Spec{}, 10, 1), 10, 60, 110},
		"dim 16 bits":     {ramp(fixture.Spec{Depth: 16}, 1000, 10), 0, 128, 255},
		"bright 16 bits":  {ramp(fixture.Spec{Depth: 16}, 257*100, 257), 100, 150, 200},
		"flat":            {ramp(fixture.Spec{Depth: 12}, 4095, 0), 255, 255, 255},
		"signed":          {ramp(fixture.Spec{Depth: 13, Signed: true}, -2000, 30), 0, 128, 255},
		"64 bits":         {npy("<i8", 101, 4, 1, func(x, _ int) int64 { return int64(x) << 40 }), 0, 128, 255},
		"floats with NaN": {npy("<f4", 102, 4, 1, func(x, _ int) float32 { return float32(x*(101-x)) / float32(101-x) / 1000 }), 0, 128, 255},
	} {
		t.Run(name, func(t *testing.T) {
			m := open(t, c.file)
			for x, want := range map[int]uint8{0: c.left, 50: c.middle, 100: c.right} {
				wantPixel(t, show(t, m, fmt.Sprintf("%d,1,1,1/max/0/default.png", x)), 0, 0, gray(want), 1)
			}
		})
	}
}

func TestALargeArrayIsSampledInPatches(t *testing.T) {
	m := open(t, npy("<i2", 3000, 1500, 1, func(x, _ int) int16 { return int16(x / 1000) }))
	picture := show(t, m, "0,0,3000,1/max/0/default.png")
	for x, want := range map[int]uint8{0: 0, 1500: 128, 2999: 255} {
		wantPixel(t, picture, x, 0, gray(want), 1)
	}
}

func TestBandsBecomeColours(t *testing.T) {
	flat := func(subsampling []image.Point, values ...int32) []byte {
		spec := fixture.Spec{Width: 64, Height: 64, Components: len(values), Subsampling: subsampling}
		return fixture.OpenJPEG(t, fixture.Paint(spec, func(c, _, _ int) int32 { return values[c] }), "-n", "3", "-mct", "0")
	}
	withAlpha := func(kind uint16) []byte {
		return fixture.Wrap(flat(nil, 40, 51), fixture.Colr(fixture.Gray),
			fixture.Cdef(fixture.Definition{Color: 1}, fixture.Definition{Channel: 1, Type: kind}))
	}
	for name, c := range map[string]struct {
		file   []byte
		format string
		want   color.NRGBA
	}{
		"two bands":     {flat(nil, 10, 20), "png", gray(10)},
		"five bands":    {flat(nil, 10, 20, 30, 40, 50), "png", color.NRGBA{10, 20, 30, 255}},
		"subsampled":    {flat([]image.Point{{1, 1}, {2, 1}, {4, 4}}, 10, 20, 30), "png", color.NRGBA{10, 20, 30, 255}},
		"cmyk":          {fixture.Wrap(flat(nil, 255, 0, 55, 51), fixture.Colr(fixture.CMYK)), "png", color.NRGBA{0, 204, 160, 255}},
		"alpha":         {withAlpha(1), "png", color.NRGBA{40, 40, 40, 51}},
		"premultiplied": {withAlpha(2), "png", color.NRGBA{200, 200, 200, 51}},
		"over white":    {withAlpha(1), "jpg", gray(212)},
	} {
		t.Run(name, func(t *testing.T) {
			m := open(t, c.file)
			for _, path := range []string{"full/9,", "1,1,1,1/max"} {
				wantPixel(t, show(t, m, path+"/0/default."+c.format), 0, 0, c.want, 1)
			}
		})
	}
}

func BenchmarkTile(b *testing.B) {
	m := open(b, fixture.OpenJPEG(b, fixture.Generate(fixture.Spec{Width: 1024, Height: 1024, Depth: 15})))
	r, err := parse(m.Size(), "512,512,512,512/max/0/default.jpg")
	must(b, err)
	for b.Loop() {
		_, err := m.Render(b.Context(), r)
		must(b, err)
	}
}
