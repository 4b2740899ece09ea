package zone

import (
	"image"
	"math"
	"slices"
	"sync/atomic"

	"github.com/subband-dev/subband/internal/fault"
)

// MaxCrossings bounds how often the edges of one request's polygons cross a row of pixels.
const MaxCrossings = 1 << 24

// Canvas is a grid of pixels that shapes are drawn on.
type Canvas struct {
	Bounds image.Rectangle
	ToGrid Mapping // from the shapes' coordinates
	// AllTouched gives a polygon every pixel that its edges pass through too.
	AllTouched bool
}

// Fill gives the pixels of each shape's polygons and points, as Union does. A polygon holds the pixels whose centres
// it holds. A centre on an edge belongs to the polygon below it or on its left, so neighbours share no pixel and miss none.
func (c Canvas) Fill(shapes []Shape) ([][]image.Rectangle, error) {
	pixels := make([][]image.Rectangle, len(shapes))
	var crossed atomic.Int64
	return pixels, inSpans(len(shapes), func(first, end int) error {
		f := filler{Canvas: c, crossed: &crossed}
		for i := first; i < end; i++ {
			var ok bool
			if pixels[i], ok = f.fill(&shapes[i]); !ok {
				return fault.New(fault.InvalidRequest,
					"zones: the polygons' edges cross rows of pixels more than %d times, which is the limit; ask for fewer at a time", MaxCrossings)
			}
		}
		return nil
	})
}

// filler keeps its slices from one shape to the next.
type filler struct {
	Canvas
	crossed *atomic.Int64 // by all fillers

	edges     []edge
	crossings []image.Point
	touched   []image.Rectangle // by edges and points; they may overlap
	stack     stack
}

// edge runs downwards. In this order, it rounds alike for the polygons on both its sides.
type edge struct{ top, bottom Point }

func (e edge) xAt(y float64) float64 {
	return (y-e.top.Y)*(e.bottom.X-e.top.X)/(e.bottom.Y-e.top.Y) + e.top.X
}

// fill fails when the limit on crossings is passed.
func (f *filler) fill(s *Shape) (pixels []image.Rectangle, ok bool) {
	var parts [][]image.Rectangle
	f.touched = f.touched[:0]
	for _, polygon := range s.Polygons {
		if f.crossed.Add(f.findEdges(polygon)) > MaxCrossings {
			return nil, false
		}
		parts = append(parts, f.interior())
		for i := 0; f.AllTouched && i < len(f.edges); i++ {
			f.touchEdge(f.edges[i])
		}
	}
	for _, point := range s.Points {
		p := f.onGrid(point)
		f.touch(math.Floor(p.X), math.Floor(p.Y), math.Floor(p.X)+1, math.Floor(p.Y)+1)
	}
	if len(parts) == 1 && len(f.touched) == 0 {
		return parts[0], true
	}
	return Union(append(parts, f.touched)), true
}

func (f *filler) onGrid(p Point) Point {
	x, y := f.ToGrid(p.X, p.Y)
	return Point{x, y}
}

// findEdges returns how many rows they cross.
func (f *filler) findEdges(polygon Polygon) (crossings int64) {
	f.edges = f.edges[:0]
	for _, ring := range polygon {
		from := f.onGrid(ring[len(ring)-1])
		for _, vertex := range ring {
			to := f.onGrid(vertex)
			e := edge{from, to}
			if from.Y > to.Y {
				e = edge{to, from}
			}
			f.edges, from = append(f.edges, e), to
			crossings += int64(f.rowBelow(e.bottom.Y) - f.rowBelow(e.top.Y))
		}
	}
	return crossings
}

// rowBelow is the first row whose centre is not above y.
func (f *filler) rowBelow(y float64) int { return f.row(math.Ceil(y - 0.5)) }

func (f *filler) row(y float64) int    { return clamp(y, f.Bounds.Min.Y, f.Bounds.Max.Y) }
func (f *filler) column(x float64) int { return clamp(x, f.Bounds.Min.X, f.Bounds.Max.X) }

func clamp(v float64, low, high int) int { return int(min(max(v, float64(low)), float64(high))) }

// interior notes, for each row that an edge crosses, the first column on the right of it.
// Pairing those of each row makes holes of inner rings.
func (f *filler) interior() []image.Rectangle {
	f.crossings = f.crossings[:0]
	for _, e := range f.edges {
		for y, end := f.rowBelow(e.top.Y), f.rowBelow(e.bottom.Y); y < end; y++ {
			f.crossings = append(f.crossings, image.Pt(f.column(math.Floor(e.xAt(float64(y)+0.5)+0.5)), y))
		}
	}
	slices.SortFunc(f.crossings, inRowOrder)
	f.stack.reset()
	for rest := f.crossings; len(rest) > 0; {
		y := rest[0].Y
		for ; len(rest) > 0 && rest[0].Y == y; rest = rest[2:] {
			f.stack.cover(rest[0].X, rest[1].X)
		}
		f.stack.lay(y, y+1)
	}
	return slices.Clone(f.stack.rects)
}

// touch takes a rectangle in whole numbers, which may be far beyond the bounds.
func (f *filler) touch(left, top, right, bottom float64) {
	r := image.Rectangle{Min: image.Pt(f.column(left), f.row(top)), Max: image.Pt(f.column(right), f.row(bottom))}
	if !r.Empty() {
		f.touched = append(f.touched, r)
	}
}

// touchEdge follows GDAL. A pixel holds its top and left borders, and a sloping edge lacks its right end.
// An edge along the border between pixels touches neither side.
func (f *filler) touchEdge(e edge) {
	const slack = 1e-4 // for the rounding of coordinates that were meant to lie on a border
	left, right := min(e.top.X, e.bottom.X), max(e.top.X, e.bottom.X)
	if right-left < slack || e.bottom.Y-e.top.Y < slack {
		f.touch(math.Floor(left+slack), math.Floor(e.top.Y+slack), math.Ceil(right-slack), math.Ceil(e.bottom.Y-slack))
		return
	}
	for row, end := f.row(math.Floor(e.top.Y)), f.row(math.Floor(e.bottom.Y)+1); row < end; row++ {
		y, enters, leaves := float64(row), e.top.X, e.bottom.X
		if y > e.top.Y {
			enters = e.xAt(y)
		}
		if y+1 < e.bottom.Y {
			leaves = e.xAt(y + 1)
		}
		switch {
		case e.top.X > e.bottom.X:
			f.touch(math.Floor(leaves), y, min(math.Floor(enters)+1, math.Ceil(right)), y+1)
		case y < e.bottom.Y:
			f.touch(math.Floor(enters), y, math.Ceil(leaves), y+1)
		}
	}
}
