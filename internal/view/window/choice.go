package window

import (
	"cmp"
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
// With addAlpha, frames without alpha gain one, in which their empty pixels are transparent.
func (c Choice) Apply(frames []*raster.Image, addAlpha bool, from raster.Allocator) []*raster.Image {
	extentOfAll := sync.OnceValues(func() (low, high float64) { return extent(frames) })
	shaded := make([]*raster.Image, len(frames))
	for i, frame := range frames {
		shaded[i] = c.shade(frame, extentOfAll, from)
		if frame.Alpha || addAlpha {
			shaded[i].Bands, shaded[i].Alpha = append(shaded[i].Bands, Opacity(frame, from)), true
		}
	}
	return shaded
}

func colorsOf(img *raster.Image) []raster.Band {
	if img.Alpha {
		return img.Bands[:len(img.Bands)-1]
	}
	return img.Bands
}

// shade returns the colour bands in 8 bits.
func (c Choice) shade(img *raster.Image, extent func() (low, high float64), from raster.Allocator) *raster.Image {
	colors := colorsOf(img)
	w := Declared(&img.Meaning)
	isLab := c.Auto && img.Lab != nil
	if !c.Auto {
		w = Window{Low: c.Low, High: c.High, Inverted: w.Inverted}
	} else if !w.HasRange() && !isLab {
		// A flat picture takes its format's range, so that white stays white.
		w = w.Between(extent()).For(cmp.Or(img.Unmasked, colors[0].Format))
	}
	w = w.Of(img)
	shaded := &raster.Image{Meaning: img.Meaning}
	shaded.Shading, shaded.Nodata, shaded.Unmasked, shaded.Rescales = raster.Shading{}, "", raster.Format{}, nil
	for i := range colors {
		shaded.Bands = append(shaded.Bands, w.OfBand(i).Apply(&colors[i], from))
	}
	if isLab {
		LabToRGB(shaded.Bands, img.Lab)
		shaded.Space, shaded.ICC = raster.RGB, nil
	}
	return shaded
}

// extent is the range of the samples that can be seen.
func extent(frames []*raster.Image) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, frame := range frames {
		EachVisible(frame, 1, func(_ int, v float64) {
			if v < low {
				low = v
			}
			if v > high {
				high = v
			}
		})
	}
	return low, high
}
