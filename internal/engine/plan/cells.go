package plan

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/storage/source"
)

// placeIn turns a unit of a codestream into one of the file that holds it.
func (u *Unit) placeIn(c *container.Codestream) {
	if u.Codestream = c.Name(); u.Codestream == "" {
		return
	}
	u.Warnings = fault.AddWarnings(u.Warnings, c.Warnings...)
	if !c.Fragmented() {
		return
	}
	ranges := make([]source.Range, 0, len(u.Ranges)+4)
	for i := range u.Blocks {
		span, first := &u.Blocks[i].Ranges, len(ranges)
		for _, r := range u.Ranges[span.First:][:span.Count] {
			ranges = c.AppendRanges(ranges, r)
		}
		*span = Span{First: uint32(first), Count: uint32(len(ranges) - first)}
	}
	u.Ranges = ranges
}

// blankUnit gives zeros for a cell that the file leaves out: signed components without blocks.
func (s *Selection) blankUnit(p Part, c *container.Codestream) (*Unit, error) {
	b := builder{unit: &Unit{Sparse: true, Warnings: slices.Clip(c.Warnings)}}
	u := b.unit
	for band := range s.Bands {
		rect := s.bandRect(band, p)
		if rect.Empty() {
			continue
		}
		u.Outputs = append(u.Outputs, Output{Band: band, Rect: rect, Taps: []Tap{{Group: len(u.Groups), Repeat: image.Pt(1, 1)}}})
		u.Groups = append(u.Groups, Group{Reversible: true, Rect: rect, Components: []Component{
			{Plane: b.coefficients.place(rect), Level: -1, Depth: s.Bands[band].Depth, Signed: true},
		}})
	}
	return u, b.layOut()
}
