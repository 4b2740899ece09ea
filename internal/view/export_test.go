package view

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
)

// The tests spell their requests as IIIF paths, so they stand outside the package. These let them look in.

// SetStripPixels makes strips of about that size.
func (m *Renderer) SetStripPixels(pixels int) { m.service.stripPixels = pixels }

// Reopen returns the same file, on the same service, under another look.
func (m *Renderer) Reopen(look Look) (*Renderer, error) { return m.service.Open(m.input, look) }

// ReductionFor gives the reduction at which the whole image is decoded for a size, and the most that the file has.
func (m *Renderer) ReductionFor(size image.Point) (reduce, most int, err error) {
	err = m.fromCoarsest(image.Rectangle{Max: m.Size()}, size, func(v crop) error { reduce = v.Reduce; return nil })
	return reduce, m.info.Levels, err
}

// IsSubsampled reports whether a shown band is. Those are interpolated, up to a region's edge.
func (m *Renderer) IsSubsampled() bool {
	v, _ := m.selectCrop(image.Rectangle{Max: m.Size()}, resolution{})
	return slices.ContainsFunc(v.Bands, func(b plan.Band) bool { return b.Rect.Size() != v.Region.Size() })
}
