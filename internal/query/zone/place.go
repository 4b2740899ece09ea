package zone

import (
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
)

// A Mapping takes a position to pixels, whose centres are at halves. It gives NaN for one that has no place in the image's projection.
type Mapping func(x, y float64) (float64, float64)

// A position has no place only if it is over 40° from the projection's central meridian.
// A polygon of at most this many degrees that has such a vertex is still far from the image.
const smallDegrees = 20

// Place returns the shapes in pixels. It leaves out what lies in another part of the world.
func (l *List) Place(toPixels Mapping) ([]Shape, error) {
	placed := slices.Clone(l.Shapes)
	return placed, inSpans(len(placed), func(first, end int) error {
		for i := first; i < end; i++ {
			if stray, ok := placed[i].place(toPixels); !ok {
				return fault.New(fault.InvalidRequest, "zones: at index %d: the position [%v, %v] has no place in the image's projection; "+
					"check zones_crs and that longitude comes first, or clip the zone to the image's part of the world", i, stray.X, stray.Y)
			}
		}
		return nil
	})
}

func (s *Shape) place(toPixels Mapping) (stray Point, ok bool) {
	polygons, points := s.Polygons, s.Points
	s.Polygons, s.Points = nil, nil
	for _, polygon := range polygons {
		if placed, stray, ok := polygon.placed(toPixels); ok {
			s.Polygons = append(s.Polygons, placed)
		} else if !boxOf(polygon...).isSmallInDegrees() {
			return stray, false
		}
	}
	for _, point := range points {
		if placed, ok := point.placed(toPixels); ok {
			s.Points = append(s.Points, placed)
		} else if !(box{point, point}).inDegrees() {
			return point, false
		}
	}
	return Point{}, true
}

func (b box) isSmallInDegrees() bool {
	return b.inDegrees() && max(b.high.X-b.low.X, b.high.Y-b.low.Y) <= smallDegrees
}

func (p Polygon) placed(toPixels Mapping) (placed Polygon, stray Point, ok bool) {
	placed = make(Polygon, len(p))
	for r, ring := range p {
		placed[r] = make([]Point, len(ring))
		for i, vertex := range ring {
			if placed[r][i], ok = vertex.placed(toPixels); !ok {
				return nil, vertex, false
			}
		}
	}
	return placed, Point{}, true
}

func (p Point) placed(toPixels Mapping) (Point, bool) {
	x, y := toPixels(p.X, p.Y)
	return Point{x, y}, math.Abs(x)+math.Abs(y) < farthest*farthest
}

// Touches reports whether a point of the placed shapes, or the bounding box of a polygon, meets an image of that size.
func Touches(shapes []Shape, size image.Point) bool {
	meets := func(b box) bool {
		return b.high.X >= 0 && b.high.Y >= 0 && b.low.X < float64(size.X) && b.low.Y < float64(size.Y)
	}
	return slices.ContainsFunc(shapes, func(s Shape) bool {
		return slices.ContainsFunc(s.Polygons, func(p Polygon) bool { return meets(boxOf(p...)) }) ||
			slices.ContainsFunc(s.Points, func(p Point) bool { return meets(box{p, p}) })
	})
}
