package zone

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"image"
	"io"
	"math"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
)

// Parse reads a GeoJSON geometry, feature or feature collection, or a list of those and of [x, y, w, h].
// Each feature is a zone. One pass finds the features, and then all cores read their coordinates and properties.
func Parse(text []byte) (*List, error) {
	p := &parser{list: List{extent: noBox, ReplacedText: bytes.Contains(text, []byte("\uFFFD"))}}
	p.open(span{text: text})
	err := p.readAll()
	if err == nil {
		err = p.readFeatures()
	}
	if located, ok := errors.AsType[*parseError](err); ok {
		return nil, located.explain(text)
	}
	if len(p.list.Shapes) == 0 {
		return nil, fault.New(fault.InvalidRequest, "zones: there are none; give at least one, or leave the option out")
	}
	return new(p.list), err
}

const notAZone = "a zone must be [x, y, width, height], or a GeoJSON polygon, point, Feature or FeatureCollection"

// object is any of RFC 7946's, with its coordinates and properties still unread.
type object struct {
	offset         int
	kind           string
	id, properties span
	geometries     []geometry // its own, or those within it
	features       []object
}

type geometry struct {
	kind        string
	coordinates span
}

func (g geometry) isLine() bool { return strings.HasSuffix(g.kind, "LineString") }

type parser struct {
	reader
	list     List
	features []object // by zone
}

func (p *parser) readAll() error {
	if p.peek() == '[' {
		p.readList()
	} else {
		o := p.readObject(0)
		if len(o.geometries) == 1 && o.geometries[0].isLine() && o.kind != "GeometryCollection" {
			p.fail(o.offset, "a %s has no area; give a polygon or a point", o.geometries[0].kind)
		}
		p.addObject(o)
	}
	if end := p.position(); p.err == nil {
		if _, err := p.decoder.ReadToken(); !errors.Is(err, io.EOF) {
			p.fail(end, "more follows the first JSON value; put the features in one FeatureCollection or list")
		}
	}
	return p.err
}

func (p *parser) readList() {
	start := p.position()
	if p.token(); p.peek() == '0' {
		p.readRectangle(start)
		return
	}
	for p.more() {
		if start = p.position(); p.peek() == '[' {
			p.token()
			p.readRectangle(start)
		} else {
			p.addObject(p.readObject(0))
		}
	}
}

// readRectangle starts after the opening bracket.
func (p *parser) readRectangle(start int) {
	var n []int
	for p.more() {
		if kind := p.peek(); len(n) == 4 || kind == '[' || kind == '{' {
			p.fail(start, notAZone)
		}
		v := p.number()
		if v != math.Trunc(v) || math.Abs(v) > farthest || len(n) >= 2 && v < 1 {
			p.fail(start, "[x, y, width, height] must be whole numbers of pixels, with a width and height of at least 1")
		}
		n = append(n, int(v))
	}
	if len(n) != 4 {
		p.fail(start, notAZone)
		return
	}
	p.add(Shape{Rect: image.Rect(n[0], n[1], n[0]+n[2], n[1]+n[3])}, object{offset: start})
}

func (p *parser) addObject(o object) {
	if o.kind != "FeatureCollection" {
		p.add(Shape{}, o)
		return
	}
	for _, feature := range o.features {
		p.add(Shape{}, feature)
	}
}

func (p *parser) add(s Shape, o object) {
	p.index = len(p.list.Shapes)
	p.checkCount(o.offset)
	for _, g := range o.geometries {
		if !g.isLine() {
			continue
		}
		if p.list.SkippedLines == 0 {
			p.list.FirstWithLine = p.index
		}
		p.list.SkippedLines++
	}
	p.list.Shapes, p.features = append(p.list.Shapes, s), append(p.features, o)
	p.index++
}

func (p *parser) checkCount(offset int) {
	if p.index >= MaxZones {
		p.fail(offset, "the limit is %d zones; ask for the rest separately", MaxZones)
	}
}

// readObject takes the members in any order. The nesting counts the objects around it.
func (p *parser) readObject(nesting int) object {
	o := object{offset: p.position()}
	if nesting > maxNesting+2 { // a FeatureCollection and a Feature may hold the outermost
		p.fail(o.offset, "its geometry collections are nested more than %d deep; flatten them", maxNesting)
	}
	var coordinates span
	for p.enter('{', notAZone); p.more(); {
		switch name := strings.ToLower(p.token().String()); {
		case p.peek() == 'n':
			p.token()
		case name == "type":
			o.kind, _ = scalar(p.value().text)
		case name == "id":
			o.id = p.value()
		case name == "properties":
			o.properties = p.value()
		case name == "coordinates":
			coordinates = p.value()
		case name == "crs":
			p.noteCRS(p.value())
		case name == "geometry":
			o.geometries = p.readObject(nesting + 1).geometries
		case name == "geometries":
			for p.enter('[', "geometries must be a list"); p.more(); {
				o.geometries = append(o.geometries, p.readObject(nesting+1).geometries...)
			}
		case name == "features" && nesting == 0:
			o.features = p.readCollection()
		default:
			p.value()
		}
	}
	switch o.kind {
	case "Feature":
		return o
	case "Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon":
		if coordinates.text == nil {
			p.fail(o.offset, "a %s needs coordinates", o.kind)
		}
		o.geometries = []geometry{{o.kind, coordinates}}
	case "GeometryCollection":
	default:
		if o.kind != "FeatureCollection" || nesting > 0 {
			p.fail(o.offset, "%s, and this has the type %.40q", notAZone, o.kind)
		}
	}
	o.id, o.properties = span{}, span{}
	return o
}

func (p *parser) readCollection() (features []object) {
	for p.enter('[', "features must be a list"); p.more(); p.index++ {
		p.checkCount(p.position())
		features = append(features, p.readObject(1))
	}
	return features
}

// noteCRS reads the member crs, which RFC 7946 dropped and GIS programs still write.
func (p *parser) noteCRS(value span) {
	var crs struct {
		Properties struct {
			Name string
			Code json.Number
		}
	}
	name, isText := scalar(value.text)
	if !isText && json.Unmarshal(value.text, &crs) == nil {
		if name = crs.Properties.Name; crs.Properties.Code != "" {
			name = "EPSG:" + crs.Properties.Code.String()
		}
	}
	p.list.CRS = cmp.Or(p.list.CRS, name)
	if name != "" && name != p.list.CRS {
		p.fail(value.offset, "its crs is %.60q, and an earlier one %.60q; give all zones in one", name, p.list.CRS)
	}
}
