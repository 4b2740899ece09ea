package gpu

import (
	"slices"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/array"
)

// planes is where a section has the samples of one coded image, a plane for each band.
type planes struct {
	execute.Planes
	decoded
	units []unit
}

// unitsToDecode lists those of the planes that are not read from a slot.
func (s *section) unitsToDecode() (units []unit) {
	for _, p := range s.planes {
		if !p.read {
			units = append(units, p.units...)
		}
	}
	return units
}

// placePlanes puts planes at a word of the arena.
// It needs the layouts of the units, which tell whether 16 bits a sample will do.
func (s *section) placePlanes(p *planes, at int, units []unit) {
	bands := s.Images[p.image].Selection.Bands
	if p.read {
		p.form = p.kept.sampleForm
	} else {
		p.form.rect = p.needed.Rect
		p.form.halves = !slices.ContainsFunc(bands, func(b plan.Band) bool { return b.Depth > 16 }) &&
			!slices.ContainsFunc(units, func(u unit) bool { return u.member.Planes == &p.Planes && !u.member.Layout.FillsHalves(p.form.rect) })
	}
	// Rows are padded so that the wavelet's strips, which start at even columns, make aligned stores.
	rect := p.form.rect
	p.Origin, p.Rect = at, rect
	p.Rect.Min.X &^= 1
	p.Stride = (p.Rect.Dx() + 3) &^ 3
	size, signed, unsigned := int64(4), array.Int32, array.Int32
	if p.form.halves {
		size, signed, unsigned = 2, array.Int16, array.Uint16
		p.Stride, p.Rect.Min.X, p.Rect.Max.X = p.Stride/2|2, rect.Min.X/2, (rect.Max.X+1)/2
	}
	for i, input := range s.Inputs {
		if input.Image != p.image {
			continue
		}
		origin := p.Origin + (input.Band*rect.Dy()-rect.Min.Y)*p.Stride - p.Rect.Min.X
		s.samples[i] = pack.Samples{Rect: rect, Band: array.Band{Type: unsigned, Offset: 4 * int64(origin), StepX: size, StepY: 4 * int64(p.Stride)}}
		if bands[input.Band].Signed {
			s.samples[i].Type = signed
		}
	}
	p.at, p.words = at, (p.Stride*rect.Dy()*len(bands)+3)&^3
}
