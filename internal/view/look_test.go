package view_test

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"reflect"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/view"
	"github.com/subband-dev/subband/internal/view/iiif"
)

func TestLooksAtDICOM(t *testing.T) {
	// The first frame holds x-50, and the second 100 more. The file's window is -20 to 31 in those values.
	file := fixture.DICOM{Elements: [][]byte{
		fixture.Text(0x0028_0004, "CS", "MONOCHROME1"),
		fixture.Text(0x0028_1050, "DS", "-988.5"), fixture.Text(0x0028_1051, "DS", "103"),
		fixture.Text(0x0028_1052, "DS", "-1000"), fixture.Text(0x0028_1053, "DS", "2"),
	}}
	for frame := range 2 {
		file.Frames = append(file.Frames, fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 101, Height: 32, Depth: 12, Signed: true},
			func(_, x, _ int) int32 { return int32(x - 50 + 100*frame) })))
	}
	for _, c := range []struct {
		look   view.Look
		window [2]float64
		at40   uint8
	}{
		{view.Look{}, [2]float64{-20, 31}, 205},
		{view.Look{Rescale: true}, [2]float64{-1040, -938}, 205},
		{view.Look{Frame: 1}, [2]float64{-20, 31}, 0},
		{view.Look{Frame: 1, AutoWindow: true}, [2]float64{50, 150}, 153},
		{view.Look{AutoWindow: true}, [2]float64{-50, 50}, 153},
		{view.Look{Window: []float64{-11, 244}}, [2]float64{-11, 244}, 254},
		{view.Look{Window: []float64{-1022, -512}, Rescale: true}, [2]float64{-1022, -512}, 254},
	} {
		t.Run(iiif.Identifier("id", c.look), func(t *testing.T) {
			m := openAs(t, file.Bytes(), c.look)
			shown, err := m.Shown(t.Context())
			if want := (view.Shown{Bands: []int{1}, Frame: c.look.Frame, Window: c.window, Inverted: true}); err != nil || !reflect.DeepEqual(shown, want) {
				t.Errorf("got %+v, %v; want %+v", shown, err, want)
			}
			wantPixel(t, show(t, m, "40,0,1,1/max/0/default.png"), 0, 0, gray(c.at40), 0)
		})
	}
}

func TestChosenBandsHaveWindowsOfTheirOwn(t *testing.T) {
	first := open(t, npy("<u2", 101, 4, 12, func(x, band int) uint16 { return uint16(1000*band + 10*x) }))
	for _, c := range []struct {
		bands []int
		want  color.NRGBA
	}{
		{nil, color.NRGBA{42, 128, 213, 255}},
		{[]int{12}, gray(128)},
		{[]int{9, 8, 7}, color.NRGBA{213, 128, 42, 255}},
	} {
		m, err := first.Reopen(view.Look{Bands: c.bands})
		must(t, err)
		wantPixel(t, show(t, m, "50,0,1,1/max/0/default.png"), 0, 0, c.want, 1)
	}
}

// Each level is flat, and as bright as it is small, so a picture tells where it came from.
func TestASlideIsShownFromItsLevels(t *testing.T) {
	var slide fixture.TIFF
	for _, shrink := range []int{1, 4, 16} {
		size, tile := image.Pt(1000/shrink, 700/shrink), image.Pt(240, 240)
		picture := fixture.Paint(fixture.Spec{Width: size.X, Height: size.Y}, func(_, _, _ int) int32 { return int32(10 * shrink) })
		tiles := fixture.Tiles(picture, tile, func(p *fixture.Picture) []byte { return fixture.OpenJPEG(t, p, "-n", "1") })
		slide.Pages = append(slide.Pages, fixture.Page{Size: size, TileSize: tile, Tiles: tiles})
	}
	m := open(t, slide.Bytes())
	if got := fmt.Sprint(iiif.Describe(m, "").Tiles); got != "[{{240 240} [1 2 4 8]}]" {
		t.Errorf("the tiles are %s", got)
	}
	for path, want := range map[string]uint8{
		"960,480,40,220/max": 10, "full/500,": 10, "full/250,": 40, "960,0,40,700/10,175": 40, "full/125,88": 40, "full/63,44": 160, "999,699,1,1/max": 10,
	} {
		picture := show(t, m, path+"/0/default.png")
		wantPixel(t, picture, 0, 0, gray(want), 0)
		wantPixel(t, picture, picture.Rect.Dx()-1, picture.Rect.Dy()-1, gray(want), 0)
	}
}

func TestEveryFileOfTheCorpusIsShown(t *testing.T) {
	for _, entry := range fixture.WholeCorpus(t) {
		t.Run(entry.File, func(t *testing.T) {
			m := open(t, entry.Read(t))
			if size := show(t, m, "full/!64,64/0/default.jpg").Rect.Size(); max(size.X, size.Y) != min(64, max(m.Size().X, m.Size().Y)) {
				t.Errorf("the thumbnail of %v is %v", m.Size(), size)
			}
			// Tiles match if a region's picture does not depend on how far the region reaches.
			corner := m.Size().Div(16).Mul(8)
			tile := func(side int) *image.NRGBA {
				return show(t, m, fmt.Sprintf("%d,%d,%d,%d/max/0/default.png", corner.X, corner.Y, side, side))
			}
			small, large := tile(16), tile(64)
			cropped := image.NewNRGBA(small.Rect)
			draw.Draw(cropped, cropped.Rect, large, image.Point{}, draw.Src)
			if !m.IsSubsampled() && !bytes.Equal(small.Pix, cropped.Pix) {
				t.Error("a region differs from the same part of a larger one")
			}
		})
	}
}
