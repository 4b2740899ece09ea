package zone

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
)

// MaxCrossings bounds how often the edges of one question's polygons cross a row of pixels.
const MaxCrossings = 1 << 24

// Filler finds the pixels of polygons on a grid.
type Filler struct {
	Bounds image.Rectangle
	// ToGrid places a vertex among the grid's pixels, whose centres are at halves. It gives NaN where it cannot.
	ToGrid func(x, y float64) (float64, float64)

	crossed   int
	crossings []image.Point
}

// Fill gives the pixels whose centres lie in any of the polygons, as Union does. A centre on an edge
// belongs to the polygon below it or on its left, so neighbours share no pixel and miss none.
func (f *Filler) Fill(polygons []Polygon) ([]image.Rectangle, error) {
	parts := make([][]image.Rectangle, len(polygons))
	for i, polygon := range polygons {
		f.crossings = f.crossings[:0]
		for _, ring := range polygon {
			if err := f.trace(ring); err != nil {
				return nil, err
			}
		}
		parts[i] = f.between()
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return Union(parts), nil
}

func (f *Filler) place(vertex Point) (Point, error) {
	x, y := f.ToGrid(vertex.X, vertex.Y)
	if !(math.Abs(x)+math.Abs(y) < farthest*farthest) {
		return Point{}, fault.New(fault.InvalidRequest,
			"zones: the position [%v, %v] has no place in the image's projection; check zones_crs, and that longitude comes first", vertex.X, vertex.Y)
	}
	return Point{x, y}, nil
}

// trace notes, for each row that an edge crosses, the first column on the right of it.
func (f *Filler) trace(ring []Point) error {
	from, err := f.place(ring[len(ring)-1])
	if err != nil {
		return err
	}
	for _, vertex := range ring {
		to, err := f.place(vertex)
		if err != nil {
			return err
		}
		top, bottom := from, to // in this order, an edge rounds alike for the polygons on both its sides
		if from = to; top.Y > bottom.Y {
			top, bottom = bottom, top
		}
		first, end := f.row(top.Y), f.row(bottom.Y)
		if f.crossed += end - first; f.crossed > MaxCrossings {
			return fault.New(fault.InvalidRequest,
				"zones: the polygons' edges cross rows of pixels more than %d times, which is the limit; ask for fewer at a time", MaxCrossings)
		}
		for y := first; y < end; y++ {
			x := (float64(y)+0.5-top.Y)*(bottom.X-top.X)/(bottom.Y-top.Y) + top.X
			f.crossings = append(f.crossings, image.Pt(clamp(math.Floor(x+0.5), f.Bounds.Min.X, f.Bounds.Max.X), y))
		}
	}
	return nil
}

// row is the first whose centre is not above y.
func (f *Filler) row(y float64) int { return clamp(math.Ceil(y-0.5), f.Bounds.Min.Y, f.Bounds.Max.Y) }

func clamp(v float64, low, high int) int { return int(min(max(v, float64(low)), float64(high))) }

// between pairs the crossings of each row, which makes holes of inner rings.
func (f *Filler) between() []image.Rectangle {
	slices.SortFunc(f.crossings, func(a, b image.Point) int { return cmp.Or(a.Y-b.Y, a.X-b.X) })
	var s stack
	for rest := f.crossings; len(rest) > 0; {
		y := rest[0].Y
		for ; len(rest) > 0 && rest[0].Y == y; rest = rest[2:] {
			s.cover(rest[0].X, rest[1].X)
		}
		s.lay(y, y+1)
	}
	return s.rects
}

// Extent tells where the polygons' vertices lie on an image.
type Extent struct {
	Low, High        Point // the box round those that have a place
	Vertices, Inside int
	Meets            bool // the box and the image overlap
}

// Extent maps the vertices to the pixels of an image of that size.
func (l *List) Extent(toPixels func(x, y float64) (float64, float64), size image.Point) Extent {
	e := Extent{Low: Point{math.Inf(1), math.Inf(1)}, High: Point{math.Inf(-1), math.Inf(-1)}, Vertices: l.vertices}
	meets := func(low, high Point) bool {
		return high.X > 0 && high.Y > 0 && low.X < float64(size.X) && low.Y < float64(size.Y)
	}
	for _, shape := range l.Shapes {
		for _, polygon := range shape.Polygons {
			for _, vertex := range slices.Concat(polygon...) {
				x, y := toPixels(vertex.X, vertex.Y)
				if math.IsNaN(x + y) {
					continue
				}
				e.Low, e.High = Point{min(e.Low.X, x), min(e.Low.Y, y)}, Point{max(e.High.X, x), max(e.High.Y, y)}
				if meets(Point{x, y}, Point{x, y}) {
					e.Inside++
				}
			}
		}
	}
	e.Meets = meets(e.Low, e.High)
	return e
}
