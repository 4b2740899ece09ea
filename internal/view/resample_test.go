package view

import (
	"image"
	"image/draw"
	"testing"

	xdraw "golang.org/x/image/draw"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/view/window"
)

func TestResamplingAgreesWithAnotherTriangleFilter(t *testing.T) {
	band := fixture.Generate(fixture.Spec{Width: 97, Height: 61}).Bands[0]
	from := &image.Gray{Pix: band.Data, Stride: 97, Rect: image.Rect(0, 0, 97, 61)}
	for _, size := range []image.Point{{97, 61}, {1, 1}, {96, 60}, {13, 61}, {30, 200}, {291, 183}} {
		r, want := newResampler(from.Rect.Size(), size), image.NewGray(image.Rectangle{Max: size})
		window.Window{}.Rows(&band, r.add)
		xdraw.BiLinear.Scale(want, want.Rect, from, from.Rect, draw.Src, nil)
		expected := raster.Band{Format: band.Format, Width: size.X, Height: size.Y, Data: want.Pix}
		if err := fixture.Compare([]raster.Band{r.result}, []raster.Band{expected}, 1); err != nil {
			t.Errorf("to %v: %v", size, err)
		}
	}
}
