package scan

import (
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/parallel"
)

// chunk is some consecutive rectangles of a zone. Fields have a rectangle for each row,
// and finding the areas of a chunk's bounds is far cheaper than finding each rectangle's.
type chunk struct {
	zone   int
	rects  []image.Rectangle
	bounds image.Rectangle
}

const chunkRects = 256

// cut deals the zones out to the areas of one frame. targets lists those of each zone.
func (s *Scan) cut(frame []plan.Area, targets [][]int) []Section {
	index := newAreaIndex(s.Images[0].Selection.Bands[0].Rect, frame)
	chunks, reaching := s.chunks(targets), make([][]*chunk, len(frame))
	deal := func(c *chunk) { index.eachArea(c.bounds, func(w int) { reaching[w] = append(reaching[w], c) }) }
	for i := range chunks {
		c := &chunks[i]
		if index.cellsIn(c.bounds) <= len(c.rects) {
			deal(c)
			continue
		}
		for k, r := range c.rects { // They are far apart, and most areas between them hold none.
			deal(&chunk{c.zone, c.rects[k : k+1], r})
		}
	}
	sections := make([]Section, len(frame))
	parallel.Spans(len(frame), spanOf(len(frame), chunks), func(first, end int) {
		for w := first; w < end; w++ {
			sections[w] = sectionOf(frame[w], reaching[w], targets)
		}
	})
	return slices.DeleteFunc(sections, func(w Section) bool { return len(w.Pieces) == 0 })
}

// spanOf shares n steps out so that few chunks stay on one core.
func spanOf(n int, chunks []chunk) int {
	const chunksAtOnce = 64
	return n*chunksAtOnce/(len(chunks)+1) + 1
}

func (s *Scan) chunks(targets [][]int) (chunks []chunk) {
	for z, zone := range s.Zones {
		if len(targets[z]) == 0 {
			continue
		}
		for rects := range slices.Chunk(zone, chunkRects) {
			chunks = append(chunks, chunk{zone: z, rects: rects})
		}
	}
	parallel.Spans(len(chunks), spanOf(len(chunks), chunks), func(first, end int) {
		for i := first; i < end; i++ {
			for _, r := range chunks[i].rects {
				chunks[i].bounds = chunks[i].bounds.Union(r)
			}
		}
	})
	return chunks
}

// sectionOf clips the chunks, which are in order, to an area.
func sectionOf(area plan.Area, chunks []*chunk, targets [][]int) Section {
	section := Section{Area: area}
	var rects []image.Rectangle
	var bounds image.Rectangle
	for i, c := range chunks {
		last := i+1 == len(chunks) || chunks[i+1].zone != c.zone
		if last && rects == nil && c.bounds.In(area.Rect) {
			rects, bounds = c.rects, bounds.Union(c.bounds)
		} else {
			for _, r := range c.rects {
				if part := r.Intersect(area.Rect); !part.Empty() {
					rects, bounds = append(rects, part), bounds.Union(part)
				}
			}
		}
		if last && rects != nil {
			for _, target := range targets[c.zone] {
				section.Pieces = append(section.Pieces, Piece{Target: target, Rects: rects})
			}
			rects = nil
		}
	}
	// A whole area is worth some waste, since other requests share its prepared execution.
	if 2*Area(bounds) <= Area(area.Rect) {
		section.Rect = bounds
	}
	slices.SortFunc(section.Pieces, func(a, b Piece) int { return a.Target - b.Target })
	return section
}

// areaIndex finds the areas that a rectangle meets, through cells of about an area's size.
type areaIndex struct {
	areas        []plan.Area
	origin, size image.Point
	columns      int
	cells        [][]int
}

func newAreaIndex(bounds image.Rectangle, areas []plan.Area) *areaIndex {
	var width, height float64
	for _, w := range areas {
		width, height = width+float64(w.Rect.Dx()), height+float64(w.Rect.Dy())
	}
	n := float64(len(areas))
	x := &areaIndex{areas: areas, origin: bounds.Min, size: image.Pt(int(math.Ceil(width/n)), int(math.Ceil(height/n)))}
	last := x.cellOf(bounds.Max.Sub(image.Pt(1, 1)))
	x.columns = last.X + 1
	x.cells = make([][]int, x.columns*(last.Y+1))
	for w := range areas {
		x.eachCell(areas[w].Rect, func(_ image.Point, cell *[]int) { *cell = append(*cell, w) })
	}
	return x
}

func (x *areaIndex) cellOf(p image.Point) image.Point {
	return image.Pt((p.X-x.origin.X)/x.size.X, (p.Y-x.origin.Y)/x.size.Y)
}

func (x *areaIndex) eachCell(r image.Rectangle, visit func(at image.Point, cell *[]int)) {
	first, last := x.cellOf(r.Min), x.cellOf(r.Max.Sub(image.Pt(1, 1)))
	for row := first.Y; row <= last.Y; row++ {
		for column := first.X; column <= last.X; column++ {
			visit(image.Pt(column, row), &x.cells[row*x.columns+column])
		}
	}
}

func (x *areaIndex) cellsIn(r image.Rectangle) int {
	size := x.cellOf(r.Max.Sub(image.Pt(1, 1))).Sub(x.cellOf(r.Min))
	return (size.X + 1) * (size.Y + 1)
}

// eachArea gives each area that r meets once: from the cell that holds the corner of its part of r.
func (x *areaIndex) eachArea(r image.Rectangle, take func(area int)) {
	x.eachCell(r, func(at image.Point, cell *[]int) {
		for _, w := range *cell {
			if part := r.Intersect(x.areas[w].Rect); !part.Empty() && x.cellOf(part.Min) == at {
				take(w)
			}
		}
	})
}
