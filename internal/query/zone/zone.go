// Package zone reads rectangles and GeoJSON, and finds the pixels that they hold.
package zone

import (
	"cmp"
	"encoding/json"
	"image"
	"math"

	"github.com/subband-dev/subband/internal/parallel"
)

// Limits of one request's zones.
const (
	MaxBytes      = 64 << 20
	MaxZones      = 100_000
	MaxVertices   = 1 << 22
	MaxProperties = 4096 // distinct names, each of which is a column of a CSV

	maxPropertyNameBytes = 64 << 10
	maxNesting           = 8
	farthest             = 1 << 40 // beyond any image or map, and safe to multiply
)

// Shape is a rectangle of full-resolution pixels, or else polygons and points.
type Shape struct {
	ID, Name   string          // a GeoJSON feature's
	Properties json.RawMessage // its object of them, compacted; nil if it has none
	Rect       image.Rectangle
	Polygons   []Polygon
	Points     []Point
}

// Polygon is an outline and its holes. A ring's last point joins its first.
type Polygon [][]Point

// Point is a position.
type Point struct{ X, Y float64 }

// List holds zones in the order that they were written. It is immutable.
type List struct {
	Shapes     []Shape
	CRS        string   // that the GeoJSON names, or ""
	Properties []string // the names of all features', in the order that they first appear
	Vertices   int

	SkippedLines  int // LineStrings and MultiLineStrings, which have no area
	FirstWithLine int // the index of the first zone that had one

	ReplacedText bool // the text holds U+FFFD, which stands for bytes that were not UTF-8

	extent box // of all positions
}

// HasPositions reports whether any zone has coordinates, and so needs a CRS.
func (l *List) HasPositions() bool { return l.Vertices > 0 }

// CouldBeDegrees reports whether every position is a possible longitude and latitude.
func (l *List) CouldBeDegrees() bool { return l.extent.inDegrees() }

// box bounds some points. It is NaN if one of them is.
type box struct{ low, high Point }

var noBox = box{Point{math.Inf(1), math.Inf(1)}, Point{math.Inf(-1), math.Inf(-1)}}

func (b box) union(other box) box {
	return box{
		Point{min(b.low.X, other.low.X), min(b.low.Y, other.low.Y)},
		Point{max(b.high.X, other.high.X), max(b.high.Y, other.high.Y)},
	}
}

func boxOf(lists ...[]Point) box {
	b := noBox
	for _, points := range lists {
		for _, p := range points {
			b = b.union(box{p, p})
		}
	}
	return b
}

func (b box) inDegrees() bool { return max(-b.low.X, b.high.X) <= 180 && max(-b.low.Y, b.high.Y) <= 90 }

// inSpans works through n zones on all cores. Its error is that of the first span that fails.
func inSpans(n int, do func(first, end int) error) error {
	const zonesAtOnce = 32
	errs := make([]error, n/zonesAtOnce+1)
	parallel.Spans(n, zonesAtOnce, func(first, end int) { errs[first/zonesAtOnce] = do(first, end) })
	return cmp.Or(errs...)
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
