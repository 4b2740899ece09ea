package window

import (
	"math"
	"sync"

	"github.com/subband-dev/subband/internal/raster"
)

// Choice is the window option of a pixel output: a range, or Auto. Auto takes the file's own window, or else
// the lowest and the highest finite sample of all colour bands together, which keeps their balance.
type Choice struct {
	Auto      bool
	Low, High float64
}

// Apply returns frames in 8 bits. Those that need an automatic window share one. Alpha keeps its meaning: its own whole range is mapped.
func (c Choice) Apply(frames []*raster.Image, from raster.Allocator) []*raster.Image {
	extentOfAll := sync.OnceValues(func() (low, high float64) {
		var bands []raster.Band
		for _, frame := range frames {
			bands = append(bands, colorsOf(frame)...)
		}
		return extent(bands)
	})
	shaded := make([]*raster.Image, len(frames))
	for i, frame := range frames {
		shaded[i] = c.shade(frame, extentOfAll, from)
	}
	return shaded
}

func colorsOf(img *raster.Image) []raster.Band {
	if img.Alpha {
		return img.Bands[:len(img.Bands)-1]
	}
	return img.Bands
}

func (c Choice) shade(img *raster.Image, extent func() (low, high float64), from raster.Allocator) *raster.Image {
	colors := colorsOf(img)
	w := Declared(&img.Meaning)
	isLab := c.Auto && img.Lab != nil
	if !c.Auto {
		w = Window{Low: c.Low, High: c.High, Inverted: w.Inverted}
	} else if !w.HasRange() && !isLab {
		// A flat picture takes its format's range, so that white stays white.
		w = w.Between(extent()).For(colors[0].Format)
	}
	shaded := &raster.Image{Meaning: img.Meaning}
	shaded.Shading = raster.Shading{}
	for i := range colors {
		shaded.Bands = append(shaded.Bands, w.OfBand(i).Apply(&colors[i], from))
	}
	if isLab {
		LabToRGB(shaded.Bands, img.Lab)
		shaded.Space, shaded.ICC = raster.RGB, nil
	}
	if img.Alpha {
		shaded.Bands = append(shaded.Bands, Window{}.Apply(&img.Bands[len(colors)], from))
	}
	return shaded
}

// extent is the range of the finite samples.
func extent(bands []raster.Band) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	values := make([]float64, runSamples)
	for i := range bands {
		for first, count := 0, bands[i].Width*bands[i].Height; first < count; first += runSamples {
			run := values[:min(runSamples, count-first)]
			bands[i].Values(first, 0, run)
			for _, v := range run {
				if v < low && v >= -math.MaxFloat64 {
					low = v
				}
				if v > high && v <= math.MaxFloat64 {
					high = v
				}
			}
		}
	}
	return low, high
}
