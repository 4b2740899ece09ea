package analysis

import (
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/raster"
)

// Shapes describes the bands of a query's pixels. They have no Data.
func (s *Query) Shapes() *raster.Image {
	var bands []raster.Band
	for _, g := range s.groups {
		for _, v := range g.values {
			band := raster.Band{Format: array.Float32.Format(), Width: g.rect().Dx(), Height: g.rect().Dy()}
			if v.Program == nil && v.Mask == nil {
				band.Format = g.channels[v.Input].band().Format
			}
			bands = append(bands, band)
		}
	}
	return &raster.Image{Meaning: s.meaning(), Bands: bands}
}

func (n *Evaluation) beginPixels() {
	n.Pixels = n.query.Shapes().Allocate()
	for _, g := range n.query.groups {
		s := g.newScan(scan.AskPixels)
		s.Pixels, s.Origin = &raster.Image{Bands: n.Pixels.Bands[g.first:][:len(g.values)]}, g.rect().Min
		for i := range g.values {
			s.Targets = append(s.Targets, g.target(i))
		}
		n.steps = append(n.steps, step{s, func(scan.Totals) error { return nil }})
	}
}

// meaning keeps what the file says that still holds of the computed pixels.
func (s *Query) meaning() raster.Meaning {
	m, placed := s.Selection.Meaning, s.groups[0].grid.selection.Meaning
	if s.named() || s.options.Expression != "" {
		m = raster.Meaning{}
	}
	m.Geo, m.ResolutionX, m.ResolutionY = placed.Geo, placed.ResolutionX, placed.ResolutionY
	if a, w := s.outputs[0].axis, m.Window; !a.unscaled() {
		m.ICC, m.Inverted = nil, m.Inverted != a.reversed()
		if w != nil {
			low, high := w[0]*a.Scale+a.Offset, w[1]*a.Scale+a.Offset
			m.Window = &[2]float64{min(low, high), max(low, high)}
		}
	}
	return m
}
