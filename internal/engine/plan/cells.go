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

// blankUnit fills a cell that the file leaves out: with the no-data value if there is one, or else with zeros.
func (s *Selection) blankUnit(p Part, c *container.Codestream) (*Unit, error) {
	b := builder{unit: &Unit{Sparse: true, Warnings: slices.Clip(c.Warnings)}}
	for band := range s.Bands {
		b.addFlat(band, s.bandRect(band, p), int32(s.fill(p.Frame, band)))
	}
	return b.unit, b.layOut()
}

// addFlat adds an Output of one value. A signed component without blocks is 0, which a palette can turn into any other.
func (b *builder) addFlat(band int, rect image.Rectangle, value int32) {
	if rect.Empty() {
		return
	}
	u := b.unit
	output := Output{Band: band, Rect: rect, Taps: []Tap{{Group: len(u.Groups), Repeat: unitStep}}}
	if value != 0 {
		output.Mapping, output.Palette = Palette, []int32{value}
	}
	u.Outputs = append(u.Outputs, output)
	u.Groups = append(u.Groups, Group{Reversible: true, Rect: rect, Components: []Component{
		{Plane: b.coefficients.place(rect), Level: -1, Depth: 8, Signed: true},
	}})
}
