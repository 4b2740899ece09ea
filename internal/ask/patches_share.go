package ask

import (
	"cmp"
	"context"
	"image"
	"iter"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
)

// read is a region that is decoded once, for all the patches that overlap it.
type read struct {
	patches []*patch // in order
	// shared is false if the read is all of one patch, which then takes the pixels as they are.
	shared bool
	region image.Rectangle // of a shared one, in full-resolution pixels
	err    error           // of giving the patches their pixels
}

func ownReads(patches []*patch) iter.Seq[*read] {
	return func(yield func(*read) bool) {
		for i := range patches {
			if !yield(&read{patches: patches[i : i+1]}) {
				return
			}
		}
	}
}

// sharedReads covers the patches with reads that do not overlap.
func (s *Service) sharedReads(ctx context.Context, families []*family) iter.Seq[*read] {
	return func(yield func(*read) bool) {
		for _, f := range families {
			reads := ownReads(f.patches)
			if grid, ok := s.sharedGrid(ctx, f.patches); ok {
				reads = cutReads(f.patches, grid)
			}
			for r := range reads {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// gridKind is only prepared, for the grid that its pixels would have.
var gridKind = &Kind{planned: true, pixels: true}

// sharedGrid is false for a patch alone, and for a file that no longer opens.
func (s *Service) sharedGrid(ctx context.Context, alike []*patch) (plan.BandGrid, bool) {
	if len(alike) == 1 {
		return plan.BandGrid{}, false
	}
	t := (&read{patches: alike[:1]}).task(nil)
	_, release, err := s.prepare(ctx, gridKind, []*Task{t}, freePlanBytes)
	if err != nil {
		return plan.BandGrid{}, false
	}
	defer release()
	if t.work.Err != nil {
		return plan.BandGrid{}, false
	}
	return t.work.Grid()
}

const (
	largestRead = 8 << 20 // bytes
	// Within a tile, one read takes in what lies between patches if it has no more than wholeRead pixels,
	// or no more than they would each need decoded: code-blocks and the wavelet reach about readMargin beyond them.
	wholeRead  = 512 * 512
	readMargin = 64
)

// need is the part of a patch that lies in some rectangle, in full-resolution pixels.
type need struct {
	image.Rectangle
	patch *patch
}

// cutter halves the bounding box of some needs along the tiles' edges, until each part is worth decoding whole.
type cutter struct {
	grid       plan.BandGrid
	mostPixels float64 // of a read
	yield      func(*read) bool
}

func cutReads(alike []*patch, grid plan.BandGrid) iter.Seq[*read] {
	var bytes int64
	for _, frame := range alike[0].frames {
		bytes += frame.Bytes()
	}
	needs := make([]need, len(alike))
	for i, p := range alike {
		needs[i] = need{p.region, p}
	}
	return func(yield func(*read) bool) {
		cutter{grid, max(largestRead*pixelsIn(alike[0].rect)/float64(bytes), 1), yield}.cut(needs)
	}
}

func pixelsIn(r image.Rectangle) float64 { return float64(r.Dx()) * float64(r.Dy()) }

// cut yields the reads for some needs, and reports whether more are wanted.
func (c cutter) cut(needs []need) bool {
	if len(needs) == 0 {
		return true
	}
	if only := needs[0]; len(needs) == 1 && only.Rectangle == only.patch.region {
		return c.yield(&read{patches: []*patch{only.patch}})
	}
	var box image.Rectangle
	for _, n := range needs {
		box = box.Union(n.Rectangle)
	}
	if first, second, ok := c.halves(box, needs); ok {
		return c.cut(c.within(first, needs)) && c.cut(c.within(second, needs))
	}
	r := &read{shared: true, region: box}
	for _, n := range needs {
		r.patches = append(r.patches, n.patch)
	}
	return c.yield(r)
}

// within crops needs to a rectangle, and drops those that then hold no sample.
func (c cutter) within(r image.Rectangle, needs []need) (cropped []need) {
	for _, n := range needs {
		if n.Rectangle = n.Intersect(r); !n.Empty() && c.grid.Place(n.Rectangle).Overlaps(n.patch.rect) {
			cropped = append(cropped, n)
		}
	}
	return cropped
}

// halves is false for a box that should be one read.
func (c cutter) halves(box image.Rectangle, needs []need) (first, second image.Rectangle, ok bool) {
	pixels := pixelsIn(c.grid.Place(box))
	small := pixels <= c.mostPixels
	if small && slices.ContainsFunc(needs, func(n need) bool { return n.Rectangle == box }) {
		return first, second, false
	}
	centre := box.Min.Add(box.Size().Div(2))
	if first, second, ok = splitAtEdge(box, centre, c.grid.TileAt(centre)); ok {
		return first, second, true
	}
	apart, rects := 0.0, make([]image.Rectangle, len(needs))
	for i, n := range needs {
		apart, rects[i] = apart+pixelsIn(c.grid.Place(n.Rectangle).Inset(-readMargin)), n.Rectangle
	}
	if small && pixels <= max(wholeRead, apart) {
		return first, second, false
	}
	if first, second, ok = splitAtEdge(box, centre, rects...); ok {
		return first, second, true
	}
	return splitAtEdge(box, centre, image.Rectangle{Min: centre, Max: centre})
}

// splitAtEdge cuts a box along that edge of the rectangles which is nearest to its centre, across its longer side if it can.
func splitAtEdge(box image.Rectangle, centre image.Point, rects ...image.Rectangle) (first, second image.Rectangle, ok bool) {
	var xs, ys []int
	for _, r := range rects {
		xs, ys = append(xs, r.Min.X, r.Max.X), append(ys, r.Min.Y, r.Max.Y)
	}
	x, hasX := nearestBetween(xs, box.Min.X, box.Max.X, centre.X)
	y, hasY := nearestBetween(ys, box.Min.Y, box.Max.Y, centre.Y)
	first, second = box, box
	if hasX && (!hasY || box.Dx() > box.Dy()) {
		first.Max.X, second.Min.X = x, x
	} else {
		first.Max.Y, second.Min.Y = y, y
	}
	return first, second, hasX || hasY
}

func nearestBetween(edges []int, low, high, target int) (edge int, ok bool) {
	if edges = slices.DeleteFunc(edges, func(e int) bool { return e <= low || e >= high }); len(edges) == 0 {
		return 0, false
	}
	distance := func(e int) int { return max(e-target, target-e) }
	return slices.MinFunc(edges, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) }), true
}
