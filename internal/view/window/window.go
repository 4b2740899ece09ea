// Package window maps samples to the 256 shades of an 8-bit picture. Pixel outputs and IIIF both use it.
package window

import (
	"math"

	"github.com/subband-dev/subband/internal/raster"
)

// EightBits is the format of the shades.
var EightBits = raster.Format{Depth: 8}

// Window maps Low and below to black, High and above to white, and the values between linearly.
// NaN is black. A Window without a range stands for the whole range of a band's format.
type Window struct {
	Low, High float64
	Inverted  bool // Low is white
}

// Declared returns the window that a file asks for. It has no range if the file gives none.
func Declared(m *raster.Meaning) Window {
	w := Window{Inverted: m.Inverted}
	if m.Window != nil {
		w.Low, w.High = m.Window[0], m.Window[1]
	}
	return w
}

// HasRange reports whether Low and High are set.
func (w Window) HasRange() bool { return w.Low < w.High }

// Between returns the window with another range.
func (w Window) Between(low, high float64) Window {
	return Window{Low: low, High: high, Inverted: w.Inverted}
}

// For gives a window without a range that of the format.
func (w Window) For(f raster.Format) Window {
	if w.HasRange() {
		return w
	}
	return w.Between(f.Range())
}

// Rows passes the shades of each row of a band to use, from the top down. They last until use returns.
func (w Window) Rows(band *raster.Band, use func(shades []byte)) {
	w = w.For(band.Format)
	if band.Format == EightBits && w.Low == 0 && w.High == 255 && !w.Inverted {
		for y := range band.Height {
			use(band.Bytes(0, y, band.Width))
		}
		return
	}
	shades, values := make([]byte, band.Width), make([]float64, min(band.Width, runSamples))
	for y := range band.Height {
		for x := 0; x < band.Width; x += runSamples {
			run := values[:min(runSamples, band.Width-x)]
			band.Values(x, y, run)
			w.shade(shades[x:], run)
		}
		use(shades)
	}
}

// runSamples is how many samples are converted at once. A row may be a whole array.
const runSamples = 1024

func (w Window) shade(shades []byte, values []float64) {
	black := byte(0)
	if w.Inverted {
		black = 255
	}
	low, span := w.Low/2, w.High/2-w.Low/2 // halves, since the span of float64 samples can overflow
	for x, v := range values {
		switch {
		case math.IsNaN(v):
			shades[x] = 0
		case v >= w.High:
			shades[x] = 255 ^ black
		case v <= w.Low:
			shades[x] = black
		default:
			shades[x] = byte(float64((v/2-low)/span*255)+0.5) ^ black // The conversion rules out a fused add.
		}
	}
}

// Apply returns the shades of a band.
func (w Window) Apply(band *raster.Band) raster.Band {
	shaded := raster.Band{Format: EightBits, Width: band.Width, Height: band.Height, Data: make([]byte, 0, band.Width*band.Height)}
	w.Rows(band, func(shades []byte) { shaded.Data = append(shaded.Data, shades...) })
	return shaded
}
