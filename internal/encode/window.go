package encode

import (
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/raster"
)

// Window maps Low to 0 and High to 255, linearly. Auto takes the lowest and the highest
// sample of all colour bands together, which keeps their balance.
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
	if w.Auto {
		w = extent(colors)
	}
	view := &raster.Image{Meaning: img.Meaning}
	for _, band := range colors {
		view.Bands = append(view.Bands, w.apply(band))
	}
	for _, alpha := range img.Bands[len(colors):] {
		view.Bands = append(view.Bands, whole(alpha.Format).apply(alpha))
	}
	return view
}

func whole(f raster.Format) Window { return Window{Low: float64(f.Min()), High: float64(f.Max())} }

// extent is the range of the samples. For a flat picture it is the format's, so that white stays white.
func extent(bands []raster.Band) Window {
	w := Window{Low: math.Inf(1), High: math.Inf(-1)}
	for _, band := range bands {
		row := make([]int32, band.Width)
		for y := range band.Height {
			band.Row(0, y, row)
			w.Low, w.High = min(w.Low, float64(slices.Min(row))), max(w.High, float64(slices.Max(row)))
		}
	}
	if w.Low == w.High {
		return whole(bands[0].Format)
	}
	return w
}

func (w Window) apply(band raster.Band) raster.Band {
	view := raster.NewBand(raster.Format{Depth: 8}, band.Width, band.Height)
	row := make([]int32, band.Width)
	for y := range band.Height {
		band.Row(0, y, row)
		dst := view.Bytes(0, y, band.Width)
		for x, sample := range row {
			switch v := float64(sample); {
			case v >= w.High:
				dst[x] = 255
			case v > w.Low:
				dst[x] = byte(float64((v-w.Low)/(w.High-w.Low)*255) + 0.5) // The conversion rules out a fused add.
			}
		}
	}
	return view
}
