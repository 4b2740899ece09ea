// Package window maps samples to the 256 shades of an 8-bit picture. Pixel outputs and IIIF both use it.
package window

import (
	"encoding/binary"
	"math"

	"github.com/subband-dev/subband/internal/raster"
)

// EightBits is the format of the shades.
var EightBits = raster.Format{Depth: 8}

// Window maps Low and below to black, High and above to white, and the values between linearly.
// NaN is black, unless Of says otherwise. A Window without a range stands for the whole range of a band's format.
type Window struct {
	Low, High float64
	Inverted  bool // Low is white

	// As in raster.Shading.
	LUT   *raster.LUT
	Curve []float32

	empty       byte // the shade of NaN
	wrapsChroma bool // as raster.Lab's Wraps
	wraps       bool // that holds of the present band
}

// Declared returns the window that a file asks for. It has no range if the file gives none.
func Declared(m *raster.Meaning) Window {
	w := Window{Inverted: m.Inverted, LUT: m.LUT, Curve: m.Curve, wrapsChroma: m.Lab != nil && m.Lab.Wraps}
	if m.Window != nil {
		w.Low, w.High = m.Window[0], m.Window[1]
	}
	return w
}

// HasRange reports whether Low and High are set.
func (w Window) HasRange() bool { return w.Low < w.High }

// Between returns a straight window over another range, which is inverted if w is.
func (w Window) Between(low, high float64) Window {
	return Window{Low: low, High: high, Inverted: w.Inverted, wrapsChroma: w.wrapsChroma, wraps: w.wraps}
}

// OfBand returns the window for one of a picture's colour bands, counted from 0.
func (w Window) OfBand(index int) Window {
	w.wraps = w.wrapsChroma && index > 0
	return w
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
	if band.Format == EightBits && w.Low == 0 && w.High == 255 && !w.Inverted && w.LUT == nil && w.Curve == nil && !w.wraps {
		for y := range band.Height {
			use(band.Bytes(0, y, band.Width))
		}
		return
	}
	if band.SampleBytes() == 2 && band.Width*band.Height >= 2*sixteenBitWords {
		w.rowsByTable(band, use)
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

const sixteenBitWords = 1 << 16

// rowsByTable shades each word once, and looks the samples up.
func (w Window) rowsByTable(band *raster.Band, use func(shades []byte)) {
	words := raster.NewBand(band.Format, sixteenBitWords, 1)
	for word := range sixteenBitWords {
		binary.LittleEndian.PutUint16(words.Data[2*word:], uint16(word))
	}
	table, shades := (*[sixteenBitWords]byte)(w.Apply(&words, nil).Data), make([]byte, band.Width)
	for y := range band.Height {
		row := band.Bytes(0, y, band.Width)
		for x := range shades {
			shades[x] = table[binary.LittleEndian.Uint16(row[2*x:])]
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
	if w.wraps {
		black ^= 0x80
	}
	low, span := w.Low/2, w.High/2-w.Low/2 // halves, since the span of float64 samples can overflow
	for x, v := range values {
		if w.LUT != nil && !math.IsNaN(v) {
			v = float64(w.LUT.At(v))
		}
		switch {
		case math.IsNaN(v):
			shades[x] = w.empty
		case w.Curve != nil:
			shades[x] = w.curveAt((v/2-low)/span) ^ black
		case v >= w.High:
			shades[x] = 255 ^ black
		case v <= w.Low:
			shades[x] = black
		default:
			shades[x] = byte(float64((v/2-low)/span*255)+0.5) ^ black // The conversion rules out a fused add.
		}
	}
}

// curveAt interpolates the curve, whose ends are at 0 and 1.
func (w Window) curveAt(position float64) byte {
	last := len(w.Curve) - 1
	at := min(max(position, 0), 1) * float64(last)
	i := min(int(at), last-1)
	left, right := float64(w.Curve[i]), float64(w.Curve[i+1])
	return byte(float64(255*(left+(right-left)*(at-float64(i)))) + 0.5)
}

// Apply returns the shades of a band.
func (w Window) Apply(band *raster.Band, from raster.Allocator) raster.Band {
	shaded := raster.Band{Format: EightBits, Width: band.Width, Height: band.Height, Data: from.Bytes(band.Width * band.Height)[:0]}
	w.Rows(band, func(shades []byte) { shaded.Data = append(shaded.Data, shades...) })
	return shaded
}
