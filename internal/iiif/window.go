package iiif

import (
	"context"
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/raster"
)

// A window holds the values that are shown as black and white. The zero window is a format's whole range.
type window struct{ low, high float64 }

func wholeRange(f raster.Format) window {
	span := math.Ldexp(1, f.Depth)
	switch {
	case f.Float:
		return window{0, 1}
	case f.Signed:
		return window{-span / 2, span/2 - 1}
	}
	return window{0, span - 1}
}

// apply hands each row of a band to use, in 8 bits. NaN is black.
func (w window) apply(band raster.Band, inverted bool, use func(row []byte)) {
	if w == (window{}) {
		w = wholeRange(band.Format)
	}
	if band.Format == (raster.Format{Depth: 8}) && w == (window{0, 255}) && !inverted {
		for y := range band.Height {
			use(band.Bytes(0, y, band.Width))
		}
		return
	}
	black, gain := w.low, 255/(w.high-w.low)
	if inverted {
		black, gain = w.high, -gain
	}
	values, row := make([]float64, band.Width), make([]byte, band.Width)
	for y := range band.Height {
		band.Values(0, y, values)
		for x, v := range values {
			switch shade := (v - black) * gain; {
			case shade >= 255:
				row[x] = 255
			case shade > 0:
				row[x] = byte(shade + 0.5)
			default:
				row[x] = 0
			}
		}
		use(row)
	}
}

// window is the same for every request of an image, so that tiles match.
func (m *Image) window(ctx context.Context) (window, error) {
	if own := m.meaning.Window; own != nil {
		return window{own[0], own[1]}, nil
	}
	if m.format.Depth <= 8 && !m.format.Signed {
		return window{}, nil
	}
	w, _, err := m.service.windows.Get(m.input.ID, m.input.ID != "", func() (window, cache.Cost, error) {
		values, err := m.survey(context.WithoutCancel(ctx)) // Other requests wait for the answer.
		return stretch(values, m.format), cache.Cost{Host: 1}, err
	})
	return w, err
}

// stretch spans all the values but the outer half percents. Those that fill
// much of an unsigned format are a finished picture, and keep their tones.
func stretch(values []float64, format raster.Format) window {
	if len(values) == 0 {
		return window{}
	}
	slices.Sort(values)
	outer := len(values) / 200
	w := window{values[outer], values[len(values)-1-outer]}
	if w.low == w.high {
		w = window{values[0], values[len(values)-1]}
	}
	if w.low == w.high || !format.Signed && w.high > wholeRange(format).high/2 {
		return window{}
	}
	return w
}

// survey returns finite values of the colour bands from all over the image.
func (m *Image) survey(ctx context.Context) (values []float64, err error) {
	const side, samples = 256, 1 << 16
	full := m.Size()
	overview := scaled(full, min(side/float64(max(full.X, full.Y)), 1))
	err = m.fromCoarsest(image.Rectangle{Max: full}, overview, func(v view) error {
		values = nil
		patches := v.patches()
		for _, patch := range patches {
			bands, err := m.decode(ctx, v, patch)
			if err != nil {
				return err
			}
			for i, band := range bands {
				if !m.isAlpha(i) {
					values = appendSome(values, band, samples/len(patches))
				}
			}
		}
		return nil
	})
	return values, err
}

// patches is the whole region or, where the file has no small overview, a grid of its parts.
func (v view) patches() (patches []image.Rectangle) {
	const across, side = 6, 128
	size, full := v.size(), v.Region.Size()
	if area(size) <= stripPixels {
		return []image.Rectangle{v.Region}
	}
	reach := image.Pt(side/2*full.X/size.X, side/2*full.Y/size.Y)
	for i := range across * across {
		centre := image.Pt(full.X*(2*(i%across)+1)/(2*across), full.Y*(2*(i/across)+1)/(2*across))
		patches = append(patches, image.Rectangle{Min: centre.Sub(reach), Max: centre.Add(reach)})
	}
	return patches
}

// appendSome takes about count of a band's samples, evenly, and keeps the finite ones.
func appendSome(values []float64, band raster.Band, count int) []float64 {
	step, row := band.Width*band.Height/count|1, make([]float64, band.Width)
	for y := range band.Height {
		band.Values(0, y, row)
		for x := y % step; x < len(row); x += step {
			if !math.IsNaN(row[x]) && !math.IsInf(row[x], 0) {
				values = append(values, row[x])
			}
		}
	}
	return values
}
