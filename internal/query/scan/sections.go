package scan

import (
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/expr"
)

// Section is a piece of a scan that runs by itself.
type Section struct {
	plan.Area
	Pieces []Piece // by ascending Target; shared between frames, and not to be changed
}

// Piece is a target's zone within a window. Rects is not empty, and is sorted by top edge.
type Piece struct {
	Target int
	Rects  []image.Rectangle
}

// Windows cuts the scan along the tiles of Images[0], and leaves out what no target touches.
// maxSamples counts the samples of all Images together, shifts aside.
func (s *Scan) Windows(maxSamples int64) []Section {
	all := s.Images[0].Selection.Windows(s.shareOfFirst(maxSamples))
	targets := make([][]int, len(s.Zones))
	for i, t := range s.Targets {
		targets[t.Zone] = append(targets[t.Zone], i)
	}
	var windows, ofFrame []Section
	var previous []plan.Area
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].Frame == all[0].Frame {
			n++
		}
		if !slices.EqualFunc(all[:n], previous, func(a, b plan.Area) bool { return a.Rect == b.Rect }) {
			previous, ofFrame = all[:n], s.cut(all[:n], targets)
		}
		for _, w := range ofFrame {
			w.Frame = all[0].Frame
			windows = append(windows, w)
		}
		all = all[n:]
	}
	return windows
}

func (s *Scan) shareOfFirst(maxSamples int64) int64 {
	if len(s.Images) == 1 || maxSamples <= 0 {
		return maxSamples
	}
	var perPixel float64
	for _, im := range s.Images {
		perPixel += im.Selection.DecodedPerPixel() / float64(im.Repeat.X*im.Repeat.Y)
	}
	return max(int64(float64(maxSamples)*s.Images[0].Selection.DecodedPerPixel()/perPixel), 1)
}

// cut deals the zones out to the windows of one frame.
func (s *Scan) cut(frame []plan.Area, targets [][]int) []Section {
	index := newWindowIndex(s.Images[0].Selection.Bands[0].Rect, frame)
	windows, bounds := make([]Section, len(frame)), make([]image.Rectangle, len(frame))
	clipped := make([][]image.Rectangle, len(frame))
	var touched []int
	for z, zone := range s.Zones {
		if len(targets[z]) == 0 {
			continue
		}
		for _, rect := range zone {
			index.clip(rect, func(w int, part image.Rectangle) {
				if clipped[w] == nil {
					touched = append(touched, w)
				}
				clipped[w], bounds[w] = append(clipped[w], part), bounds[w].Union(part)
			})
		}
		for _, w := range touched {
			for _, target := range targets[z] {
				windows[w].Pieces = append(windows[w].Pieces, Piece{Target: target, Rects: clipped[w]})
			}
			clipped[w] = nil
		}
		touched = touched[:0]
	}
	for w := range windows {
		windows[w].Area = frame[w]
		// A whole window is worth some waste, since other questions share its prepared execution.
		if 2*Area(bounds[w]) <= Area(frame[w].Rect) {
			windows[w].Rect = bounds[w]
		}
		slices.SortFunc(windows[w].Pieces, func(a, b Piece) int { return a.Target - b.Target })
	}
	return slices.DeleteFunc(windows, func(w Section) bool { return len(w.Pieces) == 0 })
}

// Area counts the pixels of r.
func Area(r image.Rectangle) int64 { return int64(r.Dx()) * int64(r.Dy()) }

// Pixels counts the zone's, in one frame.
func (z Zone) Pixels() (count int64) {
	for _, r := range z {
		count += Area(r)
	}
	return count
}

// windowIndex finds the windows that a rectangle meets, through cells of about a window's size.
type windowIndex struct {
	windows      []plan.Area
	origin, size image.Point
	columns      int
	cells        [][]int
}

func newWindowIndex(bounds image.Rectangle, windows []plan.Area) *windowIndex {
	var width, height float64
	for _, w := range windows {
		width, height = width+float64(w.Rect.Dx()), height+float64(w.Rect.Dy())
	}
	n := float64(len(windows))
	x := &windowIndex{windows: windows, origin: bounds.Min, size: image.Pt(int(math.Ceil(width/n)), int(math.Ceil(height/n)))}
	last := x.cellOf(bounds.Max.Sub(image.Pt(1, 1)))
	x.columns = last.X + 1
	x.cells = make([][]int, x.columns*(last.Y+1))
	for w := range windows {
		x.eachCell(windows[w].Rect, func(_ image.Point, cell *[]int) { *cell = append(*cell, w) })
	}
	return x
}

func (x *windowIndex) cellOf(p image.Point) image.Point {
	return image.Pt((p.X-x.origin.X)/x.size.X, (p.Y-x.origin.Y)/x.size.Y)
}

func (x *windowIndex) eachCell(r image.Rectangle, visit func(at image.Point, cell *[]int)) {
	first, last := x.cellOf(r.Min), x.cellOf(r.Max.Sub(image.Pt(1, 1)))
	for row := first.Y; row <= last.Y; row++ {
		for column := first.X; column <= last.X; column++ {
			visit(image.Pt(column, row), &x.cells[row*x.columns+column])
		}
	}
}

// clip gives each window's part of r once: from the cell that holds the part's corner.
func (x *windowIndex) clip(r image.Rectangle, take func(window int, part image.Rectangle)) {
	x.eachCell(r, func(at image.Point, cell *[]int) {
		for _, w := range *cell {
			if part := r.Intersect(x.windows[w].Rect); !part.Empty() && x.cellOf(part.Min) == at {
				take(w, part)
			}
		}
	})
}

// Needs gives the samples of an image that a window's values read, shifts included. It is never empty.
func (s *Scan) Needs(index int, w plan.Area) plan.Area {
	read := w.Rect
	for i := range s.Values {
		for _, program := range [...]expr.Program{s.Values[i].Program, s.Values[i].Mask} {
			for _, step := range program {
				if step.Op == expr.Load && s.Inputs[step.A].Image == index {
					read = read.Union(w.Rect.Sub(image.Pt(step.DX, step.DY)))
				}
			}
		}
	}
	im, one := &s.Images[index], image.Pt(1, 1)
	return plan.Area{Frame: w.Frame, Rect: image.Rectangle{Min: im.SampleAt(read.Min), Max: im.SampleAt(read.Max.Sub(one)).Add(one)}}
}

// SampleAt gives the sample that a position of the grid takes.
func (im *Operand) SampleAt(p image.Point) image.Point {
	rect := im.Selection.Bands[0].Rect
	// A Rect has no negative coordinate, so the clamp also covers division's rounding towards zero.
	return image.Pt(
		min(max((p.X+im.Phase.X)/im.Repeat.X, rect.Min.X), rect.Max.X-1),
		min(max((p.Y+im.Phase.Y)/im.Repeat.Y, rect.Min.Y), rect.Max.Y-1))
}
