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
// Each feature is a zone. One pass finds the features, and then all cores read them.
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
	crs            []span     // likewise
	features       []span
}

// feature is a zone's object. That of a collection's member is still to be read from its text.
type feature struct {
	unread span
	*object
}

type geometry struct {
	kind        string
	coordinates span
}

func (g geometry) isLine() bool { return strings.HasSuffix(g.kind, "LineString") }

type parser struct {
	reader
	list     List
	features []feature // by zone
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
	p.add(Shape{Rect: image.Rect(n[0], n[1], n[0]+n[2], n[1]+n[3])}, start, feature{object: new(object)})
}

func (p *parser) addObject(o object) {
	p.noteCRS(o.crs)
	if o.crs = nil; o.kind != "FeatureCollection" {
		p.add(Shape{}, o.offset, feature{object: &o})
		return
	}
	for _, member := range o.features {
		p.add(Shape{}, member.offset, feature{unread: member})
	}
}

func (p *parser) add(s Shape, offset int, f feature) {
	p.index = len(p.list.Shapes)
	p.checkCount(offset)
	p.list.Shapes, p.features = append(p.list.Shapes, s), append(p.features, f)
	p.index++
}

func (r *reader) checkCount(offset int) {
	if r.index >= MaxZones {
		r.fail(offset, "the limit is %d zones; ask for the rest separately", MaxZones)
	}
}

// readObject takes the members in any order. The nesting counts the objects around it.
func (r *reader) readObject(nesting int) object {
	o := object{offset: r.position()}
	if nesting > maxNesting+2 { // a FeatureCollection and a Feature may hold the outermost
		r.fail(o.offset, "its geometry collections are nested more than %d deep; flatten them", maxNesting)
	}
	var coordinates, crs span
	for r.enter('{', notAZone); r.more(); {
		switch name := strings.ToLower(r.token().String()); {
		case r.peek() == 'n':
			r.token()
		case name == "type":
			o.kind, _ = scalar(r.value().text)
		case name == "id":
			o.id = r.value()
		case name == "properties":
			o.properties = r.value()
		case name == "coordinates":
			coordinates = r.value()
		case name == "crs":
			crs = r.value()
		case name == "geometry":
			inner := r.readObject(nesting + 1)
			o.geometries, o.crs = inner.geometries, append(o.crs, inner.crs...)
		case name == "geometries":
			for r.enter('[', "geometries must be a list"); r.more(); {
				inner := r.readObject(nesting + 1)
				o.geometries, o.crs = append(o.geometries, inner.geometries...), append(o.crs, inner.crs...)
			}
		case name == "features" && nesting == 0:
			o.features = r.readCollection()
		default:
			r.value()
		}
	}
	if crs.text != nil {
		o.crs = append(o.crs, crs)
	}
	switch o.kind {
	case "Feature":
		return o
	case "Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon":
		if coordinates.text == nil {
			r.fail(o.offset, "a %s needs coordinates", o.kind)
		}
		o.geometries = []geometry{{o.kind, coordinates}}
	case "GeometryCollection":
	default:
		if o.kind != "FeatureCollection" || nesting > 0 {
			r.fail(o.offset, "%s, and this has the type %.40q", notAZone, o.kind)
		}
	}
	o.id, o.properties = span{}, span{}
	return o
}

func (r *reader) readCollection() (features []span) {
	for r.enter('[', "features must be a list"); r.more(); r.index++ {
		r.checkCount(r.position())
		features = append(features, r.value())
	}
	return features
}

// noteCRS takes the members crs, which RFC 7946 dropped and GIS programs still write.
func (p *parser) noteCRS(values []span) {
	for _, value := range values {
		name := crsName(value.text)
		p.list.CRS = cmp.Or(p.list.CRS, name)
		if name != "" && name != p.list.CRS {
			p.fail(value.offset, "its crs is %.60q, and an earlier one %.60q; give all zones in one", name, p.list.CRS)
		}
	}
}

func crsName(value []byte) string {
	var crs struct {
		Properties struct {
			Name string
			Code json.Number
		}
	}
	name, isText := scalar(value)
	switch {
	case isText || json.Unmarshal(value, &crs) != nil:
		return name
	case crs.Properties.Code != "":
		return "EPSG:" + crs.Properties.Code.String()
	}
	return crs.Properties.Name
}
