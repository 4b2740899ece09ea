package view

import (
	"context"
	"fmt"
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/view/window"
)

// mapRange gives the ends of a range after a linear map, in order.
func mapRange(l plan.Linear, low, high float64) (float64, float64) {
	a, b := low*l.Scale+l.Offset, high*l.Scale+l.Offset
	return min(a, b), max(a, b)
}

func inverse(l plan.Linear) plan.Linear {
	return plan.Linear{Scale: 1 / l.Scale, Offset: -l.Offset / l.Scale}
}

// lastClass is the highest of SCL, the only class map that a product has.
const lastClass = 11

// windowOfBand carries the window over to a band's stored values, which a no-data value makes the engine give as floats.
func (m *Renderer) windowOfBand(w window.Window, band int) window.Window {
	if m.toFirst == nil {
		return w.For(m.corner.Bands[band].Format)
	}
	w = w.For(m.format)
	return w.Between(mapRange(inverse(m.toFirst[band]), w.Low, w.High))
}

// window is in the first band's stored values. It is the same for every request of an image and a look, so that tiles match.
func (m *Renderer) window(ctx context.Context) (window.Window, error) {
	declared := window.Declared(&m.meaning)
	switch given := m.look.Window; {
	case given != nil && m.table != nil:
		w := declared.Between(given[0], given[1])
		w.LUT = m.table
		return w, nil
	case given != nil:
		return declared.Between(mapRange(inverse(m.units), given[0], given[1])), nil
	case m.look.AutoWindow, m.toFirst != nil:
		return m.spread(ctx)
	case m.corner.Bands[0].Classes():
		return declared.Between(0, lastClass), nil
	case m.isProduct(): // Clouds fill much of a band's format, but it is no finished picture.
		return m.spread(ctx)
	case declared.HasRange(), m.meaning.Lab != nil, m.format.Depth <= 8 && !m.format.Signed, m.isFinished:
		return declared, nil
	}
	w, err := m.spread(ctx)
	// Values that fill much of an unsigned format are a finished picture, and keep their tones.
	if _, highest := m.format.Range(); !m.format.Signed && w.High > highest/2 {
		return declared, err
	}
	return w, err
}

// spread is the stretch of an overview, which is decoded once.
func (m *Renderer) spread(ctx context.Context) (window.Window, error) {
	key := fmt.Sprint(m.input.ID, m.input.Hints, m.bands, m.toFirst, m.look.Frame, m.look.Color, " ", m.look.Nodata)
	w, _, err := m.service.windows.Get(key, m.input.ID != "", func() (window.Window, int64, error) {
		values, err := m.overviewValues(context.WithoutCancel(ctx)) // Other requests wait for the answer.
		return window.Declared(&m.meaning).Between(stretch(values)), 1, err
	})
	return w, err
}

// stretch spans all the values but the outer half percents. It is empty if they are all alike.
func stretch(values []float64) (low, high float64) {
	slices.Sort(values)
	for _, outer := range [...]int{len(values) / 200, 0} {
		if len(values) > 0 && values[outer] < values[len(values)-1-outer] {
			return values[outer], values[len(values)-1-outer]
		}
	}
	return 0, 0
}

// overviewValues returns visible values of the colour bands from all over the image.
func (m *Renderer) overviewValues(ctx context.Context) (values []float64, err error) {
	const side, samples = 256, 1 << 16
	full := m.Size()
	longer := max(full.X, full.Y, side)
	overview := image.Pt(max((full.X*side+longer/2)/longer, 1), max((full.Y*side+longer/2)/longer, 1))
	err = m.fromCoarsest(image.Rectangle{Max: full}, overview, func(v crop) error {
		if (v.Declared.ByPixel() || m.leavesOutPixels(v)) && v.Reduce > 0 { // The wavelet would blend the empty pixels into values beyond the data's.
			var err error
			if v, err = m.selectCrop(v.Region, resolution{level: v.Level}); err != nil {
				return err
			}
		}
		values = nil
		patches := v.patches()
		for _, patch := range patches {
			result := m.decode(ctx, patch, v.resolution())
			if result.Err != nil {
				return result.Err
			}
			first := &result.Pixels.Bands[0]
			step := first.Width*first.Height/(samples/len(patches)) | 1
			window.EachVisible(result.Pixels, step, func(band int, v float64) {
				if m.toFirst != nil {
					v = v*m.toFirst[band].Scale + m.toFirst[band].Offset
				}
				values = append(values, v)
			})
		}
		return nil
	})
	return values, err
}

// patches is the whole region or, where the file has no small overview, a grid of its parts.
func (v crop) patches() (patches []image.Rectangle) {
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
