package export

import (
	"math"

	"github.com/subband-dev/subband/internal/raster"
)

// Window maps Low to 0 and High to 255, linearly, or the other way round if the file says that its lowest
// value is white. Auto takes the file's own window, or else the lowest and the highest finite sample of
// all colour bands together, which keeps their balance. NaN becomes 0.
type Window struct {
	Auto      bool
	Low, High float64
}

// view returns img in 8 bits. Alpha keeps its meaning: its own whole range is mapped.
func (w Window) view(img *raster.Image) *raster.Image {
	colors := img.Bands
	if img.Alpha {
		colors = colors[:len(colors)-1]
	}
	if w.Auto && img.Window != nil {
		w = Window{Low: img.Window[0], High: img.Window[1]}
	} else if w.Auto {
		w = extent(colors)
	}
	view := &raster.Image{Meaning: img.Meaning}
	view.Window, view.Inverted = nil, false
	for i := range colors {
		view.Bands = append(view.Bands, w.apply(&colors[i], img.Inverted))
	}
	for _, alpha := range img.Bands[len(colors):] {
		view.Bands = append(view.Bands, whole(alpha.Format).apply(&alpha, false))
	}
	return view
}

func whole(f raster.Format) (w Window) {
	w.Low, w.High = f.Range()
	return w
}

// runSamples is how many samples are converted at once. A row may be a whole array.
const runSamples = 1024

// eachRun visits a band's samples in row order.
func eachRun(band *raster.Band, visit func(first int, values []float64)) {
	values := make([]float64, runSamples)
	for first, count := 0, band.Width*band.Height; first < count; first += runSamples {
		run := values[:min(runSamples, count-first)]
		band.Values(first, 0, run)
		visit(first, run)
	}
}

// extent is the range of the samples. For a flat picture it is the format's, so that white stays white.
func extent(bands []raster.Band) Window {
	w := Window{Low: math.Inf(1), High: math.Inf(-1)}
	for i := range bands {
		eachRun(&bands[i], func(_ int, values []float64) {
			for _, v := range values {
				if v < w.Low && v >= -math.MaxFloat64 {
					w.Low = v
				}
				if v > w.High && v <= math.MaxFloat64 {
					w.High = v
				}
			}
		})
	}
	if w.Low >= w.High {
		return whole(bands[0].Format)
	}
	return w
}

func (w Window) apply(band *raster.Band, inverted bool) raster.Band {
	view := raster.NewBand(raster.Format{Depth: 8}, band.Width, band.Height)
	black := byte(0)
	if inverted {
		black = 255
	}
	low, span := w.Low/2, w.High/2-w.Low/2 // halves, since the span of float64 samples can overflow
	eachRun(band, func(first int, values []float64) {
		dst := view.Data[first:]
		for x, v := range values {
			switch {
			case v >= w.High:
				dst[x] = 255 ^ black
			case v > w.Low:
				dst[x] = byte(float64((v/2-low)/span*255)+0.5) ^ black // The conversion rules out a fused add.
			case v <= w.Low:
				dst[x] = black
			}
		}
	})
	return view
}
