package analysis

import (
	"cmp"
	"image"
	"strings"

	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/query/zone"
)

// The values of ZonesCRS besides the name of a CRS.
const (
	pixelCRS  = "pixel"
	imageCRS  = "image"
	lonLatCRS = "lonlat"
)

// Zones may overlap until they hold this many times the region's pixels, and at least minZonePixels.
const (
	maxOverlap    = 64
	minZonePixels = 1 << 32
)

func (q *Query) addZones() error {
	shapes, err := q.shapes()
	if err != nil {
		return err
	}
	for i, shape := range shapes {
		z := Zone{Index: i, ID: shape.ID, Name: shape.Name, Properties: shape.Properties}
		if r := shape.Rect.Intersect(q.Selection.Region); !r.Empty() {
			z.Region = []int{r.Min.X, r.Min.Y, r.Dx(), r.Dy()}
		}
		if q.options.Outlines {
			z.Outline = &shapes[i]
		}
		q.zones = append(q.zones, z)
	}
	for _, g := range q.groups {
		g.zones = []scan.Zone{{g.rect()}}
		if err := g.addZones(shapes, q.options.AllTouched); err != nil {
			return err
		}
		if q.options.Grid == nil && shapes != nil {
			if g.zones[0] = zone.Union(g.zones[1:]); len(g.zones[0]) == 0 {
				q.warn(warning("empty_zones", "no zone holds a pixel of the region with zones_crs=%s; check that, and their coordinates. "+
					"Polygons that are smaller than a pixel need all_touched=true", q.applied.ZonesCRS))
			}
		}
	}
	return nil
}

// shapes gives the cells or zones in full-resolution pixels.
func (q *Query) shapes() ([]zone.Shape, error) {
	o, region := q.options, q.Selection.Region
	if q.pixels || !o.zoned() {
		return nil, nil
	}
	if o.Grid != nil {
		cells := zone.Grid(region, image.Pt(o.Grid[0], o.Grid[1]))
		if cells == nil {
			return nil, invalid("grid=%d,%d cuts %dx%d pixels into more than %d cells, which is the limit; use larger cells, or a region",
				o.Grid[0], o.Grid[1], region.Dx(), region.Dy(), zone.MaxZones)
		}
		return cells, nil
	}
	list, err := o.Zones.List()
	if err != nil {
		return nil, err
	}
	if list.SkippedLines > 0 {
		q.warn(warning("lines_skipped", "a line has no area, so it adds no pixel to its zone; the zones have %d, the first at index %d",
			list.SkippedLines, list.FirstWithLine))
	}
	if list.ReplacedText {
		q.warn(warning("zones_not_utf8", "some letters of the zones' names or properties were not UTF-8, and show as U+FFFD; save the file as UTF-8"))
	}
	return q.inPixels(list)
}

func (q *Query) inPixels(list *zone.List) ([]zone.Shape, error) {
	place, stated := q.largest.File.Geo, cmp.Or(q.options.ZonesCRS, list.CRS)
	crs := cmp.Or(stated, q.defaultCRS(list))
	q.applied.ZonesCRS = crs
	switch strings.ToLower(crs) {
	case pixelCRS:
		return list.Shapes, nil
	case lonLatCRS:
		crs = "OGC:CRS84"
	}
	toPixels, err := place.ToPixels(crs)
	if err != nil {
		return nil, err
	}
	shapes, err := list.Place(toPixels)
	if err == nil && stated == "" && crs == imageCRS && !zone.Touches(shapes, q.largest.size()) {
		err = invalid("zones: the coordinates are not longitude and latitude, and none touches the image in its own CRS (%s); "+
			"say what they are with zones_crs=pixel, zones_crs=image or zones_crs=lonlat, which takes longitude first", cmp.Or(place.CRS, "not stated"))
	}
	return shapes, err
}

// defaultCRS never takes GeoJSON on a georeferenced image for pixels: degrees are small numbers, which would land near its corner.
func (q *Query) defaultCRS(list *zone.List) string {
	switch {
	case q.largest.File.Geo == nil || !list.HasPositions():
		return pixelCRS
	case q.options.GuessZonesCRS:
		return q.guessCRS(list)
	case list.CouldBeDegrees():
		return lonLatCRS
	}
	return imageCRS
}

// guessCRS takes the first reading on the map by which a zone touches the image, or else pixels.
func (q *Query) guessCRS(list *zone.List) string {
	for _, crs := range []string{"OGC:CRS84", imageCRS} {
		toPixels, err := q.largest.File.Geo.ToPixels(crs)
		if err != nil {
			continue
		}
		if shapes, err := list.Place(toPixels); err == nil && zone.Touches(shapes, q.largest.size()) {
			return crs
		}
	}
	return pixelCRS
}

func (g *group) addZones(shapes []zone.Shape, allTouched bool) error {
	selection, band := g.grid.selection, g.grid.index
	origin, stepX, stepY := selection.Grid(band)
	canvas := zone.Canvas{Bounds: g.rect(), AllTouched: allTouched, ToGrid: func(x, y float64) (float64, float64) {
		return (x + float64(origin.X)) / stepX, (y + float64(origin.Y)) / stepY
	}}
	filled, err := canvas.Fill(shapes)
	if err != nil {
		return err
	}
	most, held := max(maxOverlap*scan.Area(g.rect()), minZonePixels), int64(0)
	for i, shape := range shapes {
		z := scan.Zone(filled[i])
		if shape.Rect.Overlaps(selection.Region) {
			if rect := selection.OnGrid(band, shape.Rect); !rect.Empty() {
				z = scan.Zone{rect}
			}
		}
		g.zones, held = append(g.zones, z), held+z.Pixels()
		if held > most {
			return invalid("the zones overlap so much that they hold more than %d pixels, which is the limit for this region; ask for fewer at a time", most)
		}
	}
	return nil
}
