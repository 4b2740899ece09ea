package zone

import (
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/parallel"
)

// stack builds rectangles from bands of rows, top to bottom. A span that repeats the one above it
// makes that rectangle taller.
type stack struct {
	rects      []image.Rectangle
	spans      [][2]int // of the current band
	open, next []int    // the rectangles that the last band ended, from left to right
}

func (s *stack) reset() { s.rects, s.open = s.rects[:0], s.open[:0] }

// cover adds columns to the current band. Calls come in the order of left.
func (s *stack) cover(left, right int) {
	if last := len(s.spans) - 1; last >= 0 && left <= s.spans[last][1] {
		s.spans[last][1] = max(s.spans[last][1], right)
	} else if left < right {
		s.spans = append(s.spans, [2]int{left, right})
	}
}

// lay ends the current band.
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
// that do not overlap and are sorted by their top edge. Many rectangles are cut into horizontal strips, a core for each.
func Union[Z ~[]image.Rectangle](zones []Z) []image.Rectangle {
	const rectsPerStrip, mostStrips = 4096, 64
	count, top, bottom := 0, math.MaxInt, math.MinInt
	for _, zone := range zones {
		count += len(zone)
		for _, r := range zone {
			top, bottom = min(top, r.Min.Y), max(bottom, r.Max.Y)
		}
	}
	if count <= rectsPerStrip {
		return sweep(slices.Concat(zones...))
	}
	height := (bottom-top)/min(count/rectsPerStrip, mostStrips) + 1
	reaching := make([][]Z, (bottom-top-1)/height+1) // by strip, the runs of rectangles that may reach it
	for _, zone := range zones {
		for run := range slices.Chunk(zone, 256) {
			first, last := math.MaxInt, math.MinInt
			for _, r := range run {
				first, last = min(first, r.Min.Y), max(last, r.Max.Y-1)
			}
			for i := (first - top) / height; i <= (last-top)/height; i++ {
				reaching[i] = append(reaching[i], run)
			}
		}
	}
	strips := make([][]image.Rectangle, len(reaching))
	parallel.For(len(strips), func(i int) { strips[i] = sweep(clipRows(reaching[i], top+i*height, top+(i+1)*height)) })
	return slices.Concat(strips...)
}

func clipRows[Z ~[]image.Rectangle](runs []Z, top, bottom int) []image.Rectangle {
	most := 0
	for _, run := range runs {
		most += len(run)
	}
	clipped := make([]image.Rectangle, 0, most)
	for _, run := range runs {
		for _, r := range run {
			if r.Min.Y < bottom && r.Max.Y > top {
				r.Min.Y, r.Max.Y = max(r.Min.Y, top), min(r.Max.Y, bottom)
				clipped = append(clipped, r)
			}
		}
	}
	return clipped
}

func inRowOrder(a, b image.Point) int {
	if a.Y != b.Y {
		return a.Y - b.Y
	}
	return a.X - b.X
}

// sweep unites rectangles from top to bottom, and reorders them.
func sweep(waiting []image.Rectangle) []image.Rectangle {
	slices.SortFunc(waiting, func(a, b image.Rectangle) int { return inRowOrder(a.Min, b.Min) })
	s := stack{rects: make([]image.Rectangle, 0, len(waiting))}
	var active, kept []image.Rectangle // from left to right
	for top := math.MinInt; len(waiting)+len(active) > 0; active, kept = kept, active[:0] {
		bottom := math.MaxInt
		for rest := active; ; { // merges those that go on with those that start here
			var r image.Rectangle
			if starts := len(waiting) > 0 && waiting[0].Min.Y == top; starts && (len(rest) == 0 || waiting[0].Min.X < rest[0].Min.X) {
				r, waiting = waiting[0], waiting[1:]
			} else if len(rest) > 0 {
				r, rest = rest[0], rest[1:]
			} else {
				break
			}
			if r.Max.Y > top {
				s.cover(r.Min.X, r.Max.X)
				kept, bottom = append(kept, r), min(bottom, r.Max.Y)
			}
		}
		if len(waiting) > 0 {
			bottom = min(bottom, waiting[0].Min.Y)
		}
		s.lay(top, bottom)
		top = bottom
	}
	return s.rects
}
