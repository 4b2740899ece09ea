package scan

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/expr"
)

// Section is a piece of a scan that runs by itself.
type Section struct {
	plan.Area
	Pieces []Piece // by ascending Target; shared between frames, and not to be changed
}

// Piece is a target's zone within a section. Rects is not empty, and is sorted by top edge.
type Piece struct {
	Target int
	Rects  []image.Rectangle
}

// Sections cuts the scan along the tiles of Images[0], and leaves out what no target touches.
// maxSamples counts the samples of all Images together, shifts aside.
func (s *Scan) Sections(maxSamples int64) []Section {
	all := s.Images[0].Selection.Areas(s.shareOfFirst(maxSamples))
	targets := make([][]int, len(s.Zones))
	for i, t := range s.Targets {
		targets[t.Zone] = append(targets[t.Zone], i)
	}
	var sections, ofFrame []Section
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
			sections = append(sections, w)
		}
		all = all[n:]
	}
	return sections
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

// Area counts the pixels of r.
func Area(r image.Rectangle) int64 { return int64(r.Dx()) * int64(r.Dy()) }

// Pixels counts the zone's, in one frame.
func (z Zone) Pixels() (count int64) {
	for _, r := range z {
		count += Area(r)
	}
	return count
}

// Needs gives the samples of an image that a section's values read, shifts included. It is never empty.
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
