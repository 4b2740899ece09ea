package zone

import (
	"image"
	"math"
	"slices"
)

// stack builds rectangles from bands of rows, top to bottom. A span that repeats the one above it
// makes that rectangle taller.
type stack struct {
	rects      []image.Rectangle
	spans      [][2]int // of the band in hand
	open, next []int    // the rectangles that the last band ended, from left to right
}

// cover adds columns to the band in hand. Calls come in the order of left.
func (s *stack) cover(left, right int) {
	if last := len(s.spans) - 1; last >= 0 && left <= s.spans[last][1] {
		s.spans[last][1] = max(s.spans[last][1], right)
	} else if left < right {
		s.spans = append(s.spans, [2]int{left, right})
	}
}

// lay ends the band in hand.
func (s *stack) lay(top, bottom int) {
	above := s.open
	for _, span := range s.spans {
		for len(above) > 0 && s.rects[above[0]].Min.X < span[0] {
			above = above[1:]
		}
		if len(above) > 0 {
			if r := &s.rects[above[0]]; r.Min.X == span[0] && r.Max == image.Pt(span[1], top) {
				r.Max.Y, s.next = bottom, append(s.next, above[0])
				continue
			}
		}
		s.rects, s.next = append(s.rects, image.Rect(span[0], top, span[1], bottom)), append(s.next, len(s.rects))
	}
	s.open, s.next, s.spans = s.next, s.open[:0], s.spans[:0]
}

// Union gives the pixels that are in any of the rectangles, none of which is empty, as rectangles
// that do not overlap and are sorted by their top edge.
func Union[Z ~[]image.Rectangle](zones []Z) []image.Rectangle {
	waiting := slices.Concat(zones...)
	slices.SortFunc(waiting, func(a, b image.Rectangle) int { return a.Min.Y - b.Min.Y })
	var s stack
	var active []image.Rectangle
	for top := math.MinInt; len(waiting)+len(active) > 0; {
		for ; len(waiting) > 0 && waiting[0].Min.Y == top; waiting = waiting[1:] {
			active = append(active, waiting[0])
		}
		slices.SortFunc(active, func(a, b image.Rectangle) int { return a.Min.X - b.Min.X })
		bottom := math.MaxInt
		if len(waiting) > 0 {
			bottom = waiting[0].Min.Y
		}
		for _, r := range active {
			s.cover(r.Min.X, r.Max.X)
			bottom = min(bottom, r.Max.Y)
		}
		s.lay(top, bottom)
		active, top = slices.DeleteFunc(active, func(r image.Rectangle) bool { return r.Max.Y == bottom }), bottom
	}
	return s.rects
}

// Grid cuts a region into cells of a size, in row order from its corner. It gives nil for more than MaxZones.
func Grid(region image.Rectangle, size image.Point) []Shape {
	size = image.Pt(min(size.X, region.Dx()), min(size.Y, region.Dy()))
	columns, rows := (region.Dx()-1)/size.X+1, (region.Dy()-1)/size.Y+1
	if columns > MaxZones/rows {
		return nil
	}
	cells := make([]Shape, columns*rows)
	for i := range cells {
		corner := region.Min.Add(image.Pt(i%columns*size.X, i/columns*size.Y))
		cells[i].Rect = image.Rectangle{Min: corner, Max: corner.Add(size)}
	}
	return cells
}
