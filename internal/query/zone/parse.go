// Package zone reads rectangles and GeoJSON polygons, and finds the pixels that they hold.
package zone

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"math"

	"github.com/subband-dev/subband/internal/fault"
)

// Limits of one question's zones.
const (
	MaxZones    = 100_000
	MaxVertices = 1 << 22

	maxNesting = 8
	farthest   = 1 << 40 // beyond any image or map, and safe to multiply
)

// Shape is a rectangle of full-resolution pixels, or else polygons.
type Shape struct {
	ID, Name string // a GeoJSON feature's
	Rect     image.Rectangle
	Polygons []Polygon
}

// Polygon is an outline and its holes. A ring's last point joins its first.
type Polygon [][]Point

// Point is a vertex.
type Point struct{ X, Y float64 }

// List holds zones in the order that they were written.
type List struct {
	Shapes []Shape
	CRS    string // that the GeoJSON names, or ""

	vertices int
}

// Parse reads a GeoJSON geometry, feature or feature collection, or a list of those and of [x, y, w, h].
// Each feature is a zone.
func Parse(text []byte) (*List, error) {
	l := new(List)
	if err := l.addAll(text); err != nil {
		return nil, fault.New(fault.InvalidRequest, "zones: %v", err)
	}
	return l, nil
}

func isList(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) }

func (l *List) addAll(text []byte) error {
	entries := []json.RawMessage{text}
	if _, err := rectangle(text); errors.Is(err, errNoZone) && isList(text) {
		if entries = nil; json.Unmarshal(text, &entries) != nil {
			return errNoZone
		}
	}
	for _, entry := range entries {
		if err := l.addEntry(entry); err != nil {
			return fmt.Errorf("at index %d: %w", len(l.Shapes), err)
		}
	}
	if len(l.Shapes) == 0 {
		return errors.New("there are none; give at least one, or leave the option out")
	}
	return nil
}

var errNoZone = errors.New("a zone must be [x, y, width, height], or a GeoJSON Polygon, MultiPolygon, Feature or FeatureCollection")

func rectangle(text []byte) (image.Rectangle, error) {
	var n []*float64
	if json.Unmarshal(text, &n) != nil || len(n) != 4 {
		return image.Rectangle{}, errNoZone
	}
	var whole [4]int
	for i, v := range n {
		if v == nil || *v != math.Trunc(*v) || math.Abs(*v) > farthest || i >= 2 && *v < 1 {
			return image.Rectangle{}, errors.New("[x, y, width, height] must be whole numbers of pixels, with a width and height of at least 1")
		}
		whole[i] = int(*v)
	}
	return image.Rect(whole[0], whole[1], whole[0]+whole[2], whole[1]+whole[3]), nil
}

// object is any of RFC 7946's. The member crs is from the specification before it, and GIS programs still write it.
type object struct {
	Type        string
	ID          json.RawMessage
	Properties  json.RawMessage
	Coordinates json.RawMessage
	Geometry    *object
	Geometries  []json.RawMessage
	Features    []json.RawMessage
	CRS         struct{ Properties struct{ Name string } }
}

func (l *List) read(text []byte) (*object, error) {
	o := new(object)
	if json.Unmarshal(text, o) != nil {
		return nil, errNoZone
	}
	return o, l.noteCRS(o)
}

func (l *List) noteCRS(o *object) error {
	name := o.CRS.Properties.Name
	if l.CRS = cmp.Or(l.CRS, name); name != "" && name != l.CRS {
		return fmt.Errorf("its crs is %.60q, and an earlier one %.60q; give all zones in one", name, l.CRS)
	}
	return nil
}

func (l *List) addEntry(text []byte) error {
	if isList(text) {
		rect, err := rectangle(text)
		if err != nil {
			return err
		}
		return l.add(Shape{Rect: rect})
	}
	o, err := l.read(text)
	if err != nil {
		return err
	}
	if o.Type != "FeatureCollection" {
		return l.addFeature(o)
	}
	for _, text := range o.Features {
		feature, err := l.read(text)
		if err != nil {
			return err
		}
		if err := l.addFeature(feature); err != nil {
			return err
		}
	}
	return nil
}

func (l *List) add(s Shape) error {
	if len(l.Shapes) == MaxZones {
		return fmt.Errorf("the limit is %d zones; ask for the rest separately", MaxZones)
	}
	l.Shapes = append(l.Shapes, s)
	return nil
}

// addFeature takes a bare geometry too. A feature without one is a zone without pixels.
func (l *List) addFeature(o *object) error {
	var s Shape
	if o.Type == "Feature" {
		var properties struct{ ID, Name json.RawMessage }
		_ = json.Unmarshal(o.Properties, &properties) // They are the user's own, and may be anything.
		s.ID, s.Name, o = cmp.Or(label(o.ID), label(properties.ID)), label(properties.Name), o.Geometry
	}
	if o != nil {
		if err := cmp.Or(l.noteCRS(o), l.addGeometry(&s, o, 0)); err != nil {
			return err
		}
	}
	return l.add(s)
}

// label gives a string or a number as text.
func label(value json.RawMessage) string {
	var text string
	var number json.Number
	if json.Unmarshal(value, &text) != nil && json.Unmarshal(value, &number) == nil {
		return number.String()
	}
	return text
}

func (l *List) addGeometry(s *Shape, o *object, nesting int) error {
	var polygons [][][][]coordinate
	var err error
	switch o.Type {
	case "Polygon":
		polygons = make([][][][]coordinate, 1)
		err = json.Unmarshal(o.Coordinates, &polygons[0])
	case "MultiPolygon":
		err = json.Unmarshal(o.Coordinates, &polygons)
	case "GeometryCollection":
		return l.addGeometries(s, o.Geometries, nesting+1)
	case "Point", "MultiPoint", "LineString", "MultiLineString":
		return fmt.Errorf("a %s has no area; give a Polygon or MultiPolygon", o.Type)
	default:
		return errNoZone
	}
	if err != nil {
		return fmt.Errorf("the coordinates must be rings of [x, y], each number within %g: "+
			"[[[0,0],[9,0],[0,9],[0,0]]] for a Polygon, and a list of such for a MultiPolygon", float64(farthest))
	}
	for _, rings := range polygons {
		polygon := make(Polygon, len(rings))
		for i, positions := range rings {
			if polygon[i], err = l.ring(positions); err != nil {
				return err
			}
		}
		s.Polygons = append(s.Polygons, polygon)
	}
	return nil
}

func (l *List) addGeometries(s *Shape, members []json.RawMessage, nesting int) error {
	if nesting > maxNesting {
		return fmt.Errorf("its geometry collections are nested more than %d deep; flatten them", maxNesting)
	}
	for _, text := range members {
		member, err := l.read(text)
		if err != nil {
			return err
		}
		if err := l.addGeometry(s, member, nesting); err != nil {
			return err
		}
	}
	return nil
}

// coordinate refuses null, which a float64 would take for 0.
type coordinate float64

func (c *coordinate) UnmarshalJSON(text []byte) error {
	v, err := json.Number(text).Float64()
	if *c = coordinate(v); err != nil || math.Abs(v) > farthest {
		return errNoZone
	}
	return nil
}

func (l *List) ring(positions [][]coordinate) ([]Point, error) {
	if len(positions) < 3 {
		return nil, fmt.Errorf("a ring has %d positions, and needs at least 3", len(positions))
	}
	if l.vertices += len(positions); l.vertices > MaxVertices {
		return nil, fmt.Errorf("the limit is %d vertices in all; simplify the polygons, or ask for the rest separately", MaxVertices)
	}
	ring := make([]Point, len(positions))
	for i, position := range positions {
		if len(position) < 2 {
			return nil, errors.New("a position must be [x, y]")
		}
		ring[i] = Point{float64(position[0]), float64(position[1])}
	}
	return ring, nil
}
