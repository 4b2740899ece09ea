package analysis

import (
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
)

// With rescale=true, a file's slope becomes the reading's scale and offset, which statistics apply in float64 after
// the scan. A lookup table is applied by the scan, as a step of band maths.

// resolved has the file's own scale and offset, if they are asked for.
func (r Reading) resolved(s *plan.Selection) Reading {
	if r.Rescale && s.Rescale != nil && s.Rescale.Scale != 0 {
		r.Scale, r.Offset = new(s.Rescale.Scale), new(s.Rescale.Offset)
	}
	return r
}

// units gives those of the file that the reading applies.
func (r *Reading) units(s *plan.Selection) container.Units {
	if !r.Rescale {
		return container.Units{}
	}
	return s.Units
}

// scalesMoments reports whether the plain moments of the stored values tell those in the reading's units.
func (r *Reading) scalesMoments(s *plan.Selection) bool {
	return !r.Rescale || !s.RescaleVaries && s.Rescales == nil && s.Table == nil && s.Mapped == nil
}

// Suits checks a reading against the selected file, and warns of options that have no effect on this file.
func (r *Reading) Suits(s *plan.Selection) ([]fault.Warning, error) {
	switch {
	case !r.Rescale:
	case s.Unreadable:
		return nil, invalid("the file's rescale or lookup table makes no sense, so rescale=true cannot be applied; give scale and offset instead")
	case s.Rescale == nil && s.Rescales == nil && s.Table == nil && !s.RescaleVaries:
		return []fault.Warning{warning("no_rescale", "the file declares no scale or offset, so rescale=true left its values as stored")}, nil
	}
	return nil, nil
}

// axis is that of the channel's values, in the reading's units.
func (c channel) axis() axis {
	if c.band().Classes() {
		return newAxis(c.domain(), 1, 0)
	}
	if own := c.operand.reading.units(c.selection).Rescales; c.number <= len(own) {
		return newAxis(c.domain(), own[c.number-1].Scale, own[c.number-1].Offset)
	}
	return c.operand.reading.axis(c.domain())
}

// table is the lookup table that the channel's stored values go through, or nil.
func (c channel) table() *raster.LUT { return c.operand.reading.units(c.selection).Table }
