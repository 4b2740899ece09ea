package window

import (
	"math"

	"github.com/subband-dev/subband/internal/raster"
)

// The engine gives a view's empty pixels as NaN, and then sets the image's Unmasked.

func isMasked(img *raster.Image) bool { return img.Unmasked != raster.Format{} }

// Of adapts the window to an image's empty pixels, for where they cannot be transparent or only some bands are empty.
// They get the shade of the no-data value. Without one they are white, as the glass of a slide is.
func (w Window) Of(img *raster.Image) Window {
	if !isMasked(img) {
		return w
	}
	w = w.For(img.Unmasked)
	shade := []byte{255}
	if img.Nodata != "" {
		w.shade(shade, []float64{img.Nodata.Float64()})
	}
	w.empty = shade[0]
	return w
}

// Opacity returns an image's alpha in 8 bits, or else an opaque band. It is 0 where every colour is empty.
func Opacity(img *raster.Image, from raster.Allocator) raster.Band {
	first := &img.Bands[0]
	var opacity raster.Band
	if img.Alpha {
		opacity = Window{}.Apply(&img.Bands[len(img.Bands)-1], from)
	} else {
		opacity = raster.Band{Format: EightBits, Width: first.Width, Height: first.Height, Data: from.Bytes(first.Width * first.Height)}
		for i := range opacity.Data {
			opacity.Data[i] = 255
		}
	}
	if !isMasked(img) || !sameSize(first, &opacity) {
		return opacity
	}
	colors, values := colorsOf(img), make([]float64, runSamples)
	for start := 0; start < len(opacity.Data); start += runSamples {
		var hasData [runSamples]bool
		run := opacity.Data[start:min(start+runSamples, len(opacity.Data))]
		for i := range colors {
			if !sameSize(&colors[i], &opacity) {
				continue
			}
			colors[i].Values(start, 0, values[:len(run)])
			for x := range run {
				hasData[x] = hasData[x] || !math.IsNaN(values[x])
			}
		}
		for x := range run {
			if !hasData[x] {
				run[x] = 0
			}
		}
	}
	return opacity
}

func sameSize(a, b *raster.Band) bool { return a.Width == b.Width && a.Height == b.Height }

// EachVisible visits every step-th finite sample of the colour bands, but for those of transparent pixels.
// Each row starts a sample later than the one above, so that no column is favoured.
func EachVisible(img *raster.Image, step int, visit func(band int, v float64)) {
	values, opacities := make([]float64, runSamples), make([]float64, runSamples)
	for index, band := range colorsOf(img) {
		alpha := &img.Bands[len(img.Bands)-1]
		hasAlpha := img.Alpha && sameSize(alpha, &band)
		for y := range band.Height {
			for left, x := 0, y%step; x < band.Width; left += runSamples {
				n := min(runSamples, band.Width-left)
				band.Values(left, y, values[:n])
				if hasAlpha {
					alpha.Values(left, y, opacities[:n])
				}
				for ; x < left+n; x += step {
					if v := values[x-left]; math.Abs(v) <= math.MaxFloat64 && (!hasAlpha || opacities[x-left] != 0) {
						visit(index, v)
					}
				}
			}
		}
	}
}
