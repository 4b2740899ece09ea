package iiif

import (
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/raster"
)

var eightBits = raster.Format{Depth: 8}

// A window holds the values that are shown as black and white. The zero window is a format's whole range.
type window struct{ low, high float64 }

func wholeRange(f raster.Format) (w window) {
	w.low, w.high = f.Range()
	return w
}

func (w window) through(l plan.Linear) window {
	a, b := w.low*l.Scale+l.Offset, w.high*l.Scale+l.Offset
	return window{min(a, b), max(a, b)}
}

// apply hands each row of a band to use, in 8 bits. NaN is black.
func (w window) apply(band raster.Band, inverted bool, use func(row []byte)) {
	if w == (window{}) {
		w = wholeRange(band.Format)
	}
	if band.Format == eightBits && w == (window{0, 255}) && !inverted {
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

// window is the same for every request of an image and a look, so that tiles match.
func (m *Renderer) window(ctx context.Context) (window, error) {
	switch given, own := m.look.Window, m.meaning.Window; {
	case given != nil:
		return window{given[0], given[1]}.through(plan.Linear{Scale: 1 / m.units.Scale, Offset: -m.units.Offset / m.units.Scale}), nil
	case m.look.AutoWindow:
		return m.spread(ctx)
	case own != nil:
		return window{own[0], own[1]}, nil
	case m.format.Depth <= 8 && !m.format.Signed:
		return window{}, nil
	}
	w, err := m.spread(ctx)
	// Values that fill much of an unsigned format are a finished picture, and keep their tones.
	if !m.format.Signed && w.high > wholeRange(m.format).high/2 {
		return window{}, err
	}
	return w, err
}

// spread is the stretch of an overview, which is decoded once.
func (m *Renderer) spread(ctx context.Context) (window, error) {
	key := fmt.Sprint(m.input.ID, m.input.Hints, m.bands, m.look.Frame)
	w, _, err := m.service.windows.Get(key, m.input.ID != "", func() (window, int64, error) {
		values, err := m.survey(context.WithoutCancel(ctx)) // Other requests wait for the answer.
		return stretch(values), 1, err
	})
	return w, err
}

// stretch spans all the values but the outer half percents.
func stretch(values []float64) window {
	slices.Sort(values)
	for _, outer := range [...]int{len(values) / 200, 0} {
		if len(values) > 0 && values[outer] < values[len(values)-1-outer] {
			return window{values[outer], values[len(values)-1-outer]}
		}
	}
	return window{}
}

// survey returns finite values of the colour bands from all over the image.
func (m *Renderer) survey(ctx context.Context) (values []float64, err error) {
	const side, samples = 256, 1 << 16
	full := m.Size()
	overview := scaled(full, min(side/float64(max(full.X, full.Y)), 1))
	err = m.fromCoarsest(image.Rectangle{Max: full}, overview, func(v view) error {
		values = nil
		patches := v.patches()
		for _, patch := range patches {
			result := m.decode(ctx, patch, v.resolution())
			if result.Err != nil {
				return result.Err
			}
			for i, band := range result.Pixels.Bands {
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
