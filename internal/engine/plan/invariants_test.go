package plan_test

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/engine/plan"
)

// checkUnit verifies what unit.go and block.Coding promise the backends.
func checkUnit(s *plan.Selection, u *plan.Unit, fileBytes int64) error {
	subbands, err := checkPlanes(u)
	if err != nil {
		return err
	}
	return errors.Join(checkLevels(u), checkBlocks(u, subbands, fileBytes), checkOutputs(s, u))
}

func words(r image.Rectangle) int { return r.Dx() * r.Dy() }

// checkPlanes returns the planes of the subbands, by offset.
func checkPlanes(u *plan.Unit) ([]plan.Plane, error) {
	var subbands, outputs []plan.Plane
	for _, l := range u.Levels {
		if inner := l.Out.Offset < u.InnerWords; l.Out.Offset < u.CoefficientWords || inner != (l.Height > 0) {
			return nil, fmt.Errorf("the output of level %+v is in the wrong region", l)
		}
		for o, in := range l.In {
			if !in.Rect.Empty() && (o > 0 || !slices.Contains(outputs, in)) {
				subbands = append(subbands, in)
			}
		}
		outputs = append(outputs, l.Out)
	}
	for _, g := range u.Groups {
		for _, c := range g.Components {
			if c.Level < 0 {
				subbands = append(subbands, c.Plane)
			} else if c.Plane != u.Levels[c.Level].Out || c.Plane.Rect != g.Rect {
				return nil, fmt.Errorf("component %+v is not the output of its level", c)
			}
			if g.Rect.Empty() || !g.Rect.In(c.Plane.Rect) {
				return nil, fmt.Errorf("group %v is not within plane %v", g.Rect, c.Plane.Rect)
			}
		}
	}
	return subbands, errors.Join(checkDisjoint(subbands, u.CoefficientWords), checkDisjoint(outputs, u.Words))
}

func checkDisjoint(planes []plan.Plane, limit int) error {
	slices.SortFunc(planes, func(a, b plan.Plane) int { return cmp.Compare(a.Offset, b.Offset) })
	end := 0
	for _, p := range planes {
		if p.Offset < end || p.Offset%4 != 0 || p.Offset+words(p.Rect) > limit {
			return fmt.Errorf("plane %+v is unaligned, overlaps another, or passes word %d", p, limit)
		}
		end = p.Offset + words(p.Rect)
	}
	return nil
}

func checkLevels(u *plan.Unit) error {
	for _, l := range u.Levels {
		margin := 4
		if l.Reversible {
			margin = 2
		}
		if l.Out.Rect.Empty() || !l.Out.Rect.In(l.Bounds) {
			return fmt.Errorf("level output %v is not within %v", l.Out.Rect, l.Bounds)
		}
		reach := l.Out.Rect.Inset(-margin).Intersect(l.Bounds)
		for _, y := range []int{reach.Min.Y, reach.Min.Y + 1, reach.Max.Y - 2, reach.Max.Y - 1} {
			for _, x := range []int{reach.Min.X, reach.Min.X + 1, reach.Max.X - 2, reach.Max.X - 1} {
				if image.Pt(x, y).In(reach) && !image.Pt(x/2, y/2).In(l.In[x%2+2*(y%2)].Rect) {
					return fmt.Errorf("level %+v lacks position (%d, %d)", l, x, y)
				}
			}
		}
	}
	return nil
}

func checkBlocks(u *plan.Unit, subbands []plan.Plane, fileBytes int64) error {
	unwritten := 0
	for _, p := range subbands {
		unwritten += words(p.Rect)
	}
	for _, b := range u.Blocks {
		after, _ := slices.BinarySearchFunc(subbands, int(b.Offset)+1, func(p plan.Plane, offset int) int { return cmp.Compare(p.Offset, offset) })
		plane := subbands[after-1]
		rect := image.Rect(0, 0, int(b.Width), int(b.Height)).Add(image.Pt(int(b.X), int(b.Y)))
		if rect.Empty() || words(rect) > 4096 || !rect.In(plane.Rect) ||
			int(b.Offset) != plane.At(rect.Min.X, rect.Min.Y) || int(b.Stride) != plane.Rect.Dx() {
			return fmt.Errorf("block %+v does not lie in plane %+v", b, plane)
		}
		unwritten -= words(rect)
		if err := checkBytes(u, b, fileBytes); err != nil {
			return err
		}
	}
	if unwritten < 0 || u.Sparse != (unwritten > 0) {
		return fmt.Errorf("%d coefficients are unwritten, and Sparse is %v", unwritten, u.Sparse)
	}
	return nil
}

func checkBytes(u *plan.Unit, b plan.Block, fileBytes int64) error {
	var inRanges, inSegments int64
	for _, r := range u.Ranges[b.Ranges.First:][:b.Ranges.Count] {
		if inRanges += r.Length; r.Length <= 0 || r.Offset < 0 || r.End() > fileBytes {
			return fmt.Errorf("block %+v has the range %+v", b, r)
		}
	}
	segments := u.Segments[b.Segments.First:][:b.Segments.Count]
	for _, length := range segments {
		inSegments += int64(length)
	}
	if inRanges != int64(b.Bytes) || inSegments != int64(b.Bytes) || !validCoding(b.Coding, segments) {
		return fmt.Errorf("block %+v has %d bytes in ranges, and the segments %v", b, inRanges, segments)
	}
	return nil
}

func validCoding(c block.Coding, segments []uint32) bool {
	passes := int(c.Passes)
	if c.Coder == block.HT {
		return passes >= 1 && passes <= 3 && len(segments) == min(passes, 2) &&
			int(c.Skipped)+min(passes, 2) <= min(int(c.Planes), block.MaxBits) &&
			segments[0] >= 2 && segments[0] <= 65534 && (passes == 1 || segments[1] >= 1 && segments[1] <= 2046)
	}
	count := 0
	for pass := 0; pass < passes; pass += block.SegmentPasses(c.Style, pass) {
		count++
	}
	return passes >= 1 && count == len(segments) && 1+(passes+1)/3 <= min(int(c.Planes)-int(c.Skipped), block.MaxBits)
}

func checkOutputs(s *plan.Selection, u *plan.Unit) error {
	for _, o := range u.Outputs {
		if o.Rect.Empty() || !o.Rect.In(s.Bands[o.Band].Rect) {
			return fmt.Errorf("output %v is not within its band, %v", o.Rect, s.Bands[o.Band].Rect)
		}
		for _, tap := range o.Taps {
			if tap.Group >= len(u.Groups) || tap.Component >= len(u.Groups[tap.Group].Components) {
				return fmt.Errorf("tap %+v names no component", tap)
			}
		}
	}
	return nil
}
