package window

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
)

func TestALargeBandHasTheShadesOfItsRowsAlone(t *testing.T) {
	for _, format := range []raster.Format{{Depth: 12}, {Depth: 16}, {Depth: 16, Signed: true}, {Depth: 16, Signed: true, Float: true}} {
		band := raster.NewBand(format, 513, 300)
		_, _ = rand.NewChaCha8([32]byte{}).Read(band.Data) // which never fails
		for name, w := range map[string]Window{
			"the format's": {},
			"inverted":     {Low: -300.5, High: 2000, Inverted: true, empty: 7},
			"curved":       {Low: 10, High: 30000, Curve: []float32{0, 0.8, 1}},
		} {
			whole := w.Apply(&band, nil)
			for y := range band.Height {
				row := raster.Band{Format: format, Width: band.Width, Height: 1, Data: band.Bytes(0, y, band.Width)}
				if !bytes.Equal(whole.Bytes(0, y, band.Width), w.Apply(&row, nil).Data) {
					t.Fatalf("row %d of %+v differs, in the window %q", y, format, name)
				}
			}
		}
	}
}
