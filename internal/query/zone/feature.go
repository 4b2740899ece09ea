package zone

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"sync/atomic"
)

// readFeatures gives each shape its coordinates and labels.
func (p *parser) readFeatures() error {
	var vertices atomic.Int64
	extents, names := make([]box, len(p.features)), make([][]string, len(p.features))
	err := inSpans(len(p.features), func(first, end int) error {
		r := featureReader{vertices: &vertices}
		for r.index = first; r.index < end && r.err == nil; r.index++ {
			shape, feature := &p.list.Shapes[r.index], &p.features[r.index]
			if feature.object == nil {
				r.open(feature.unread)
				feature.object = new(r.readObject(1))
			}
			r.extent = noBox
			for _, g := range feature.geometries {
				r.readGeometry(shape, g)
			}
			extents[r.index], names[r.index] = r.extent, shape.label(feature.object)
		}
		return r.err
	})
	if err != nil {
		return err
	}
	for p.index = range p.features {
		p.list.extent = p.list.extent.union(extents[p.index])
		p.noteCRS(p.features[p.index].crs)
		p.noteLines(p.features[p.index].geometries)
	}
	p.list.Vertices = int(vertices.Load())
	return cmp.Or(p.err, p.noteProperties(names))
}

func (p *parser) noteLines(geometries []geometry) {
	for _, g := range geometries {
		if !g.isLine() {
			continue
		}
		if p.list.SkippedLines == 0 {
			p.list.FirstWithLine = p.index
		}
		p.list.SkippedLines++
	}
}

type featureReader struct {
	reader
	vertices *atomic.Int64 // of all features
	extent   box
	scratch  []Point
}

const (
	wantRings = "the coordinates must be rings of [x, y]: [[[0,0],[9,0],[0,9],[0,0]]] for a Polygon, and a list of such for a MultiPolygon"
	wantPoint = "the coordinates must be [x, y] for a Point, and a list of such for a MultiPoint"
)

func (r *featureReader) readGeometry(s *Shape, g geometry) {
	r.open(g.coordinates)
	switch g.kind {
	case "Point":
		if len(bytes.Trim(g.coordinates.text, "[] \t\r\n")) > 0 { // an empty geometry has []
			s.Points = append(s.Points, r.readPosition(wantPoint))
			r.count(s.Points[len(s.Points)-1:])
		}
	case "MultiPoint":
		s.Points = append(s.Points, r.readPositions(wantPoint)...)
	case "Polygon":
		r.readPolygon(s)
	case "MultiPolygon":
		for r.enter('[', wantRings); r.more(); {
			r.readPolygon(s)
		}
	}
}

func (r *featureReader) readPolygon(s *Shape) {
	var polygon Polygon
	for r.enter('[', wantRings); r.more(); {
		start := r.position()
		ring := r.readPositions(wantRings)
		if len(ring) < 3 {
			r.fail(start, "a ring has %d positions, and needs at least 3", len(ring))
		}
		polygon = append(polygon, slices.Clone(ring))
	}
	if polygon != nil {
		s.Polygons = append(s.Polygons, polygon)
	}
}

// readPositions gives points that the next call overwrites.
func (r *featureReader) readPositions(want string) []Point {
	r.scratch = r.scratch[:0]
	for r.enter('[', want); len(r.scratch) <= MaxVertices && r.more(); {
		r.scratch = append(r.scratch, r.readPosition(want))
	}
	r.count(r.scratch)
	return r.scratch
}

func (r *featureReader) count(points []Point) {
	r.extent = r.extent.union(boxOf(points))
	if r.vertices.Add(int64(len(points))) > MaxVertices {
		r.fail(r.position(), "the limit is %d vertices in all; simplify the polygons, or ask for the rest separately", MaxVertices)
	}
}

// readPosition ignores a height or measure.
func (r *featureReader) readPosition(want string) Point {
	start := r.position()
	var xy [2]float64
	n := 0
	for r.enter('[', want); r.more(); n++ {
		v := r.number()
		if !(math.Abs(v) <= farthest) {
			r.fail(start, "%s; each must be a number within %g", want, float64(farthest))
		}
		if n < len(xy) {
			xy[n] = v
		}
	}
	if n < len(xy) {
		r.fail(start, "a position must be [x, y]")
	}
	return Point{xy[0], xy[1]}
}
