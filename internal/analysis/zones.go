package analysis

import (
	"cmp"
	"image"
	"strings"

	"github.com/subband-dev/subband/internal/scan"
	"github.com/subband-dev/subband/internal/zone"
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

// A mapping takes a vertex to full-resolution pixels.
type mapping = func(x, y float64) (float64, float64)

func unmapped(x, y float64) (float64, float64) { return x, y }

func (s *Study) addZones() error {
	shapes, toPixels, err := s.shapes()
	if err != nil {
		return err
	}
	for i, shape := range shapes {
		z := Zone{Index: i, ID: shape.ID, Name: shape.Name}
		if r := shape.Rect.Intersect(s.Selection.Region); !r.Empty() {
			z.Region = []int{r.Min.X, r.Min.Y, r.Dx(), r.Dy()}
		}
		s.zones = append(s.zones, z)
	}
	for _, g := range s.groups {
		g.zones = []scan.Zone{{g.rect()}}
		if err := g.addZones(shapes, toPixels); err != nil {
			return err
		}
		if s.question.Grid == nil && shapes != nil {
			if g.zones[0] = zone.Union(g.zones[1:]); len(g.zones[0]) == 0 {
				s.warn(warning("empty_zones", "no zone holds the centre of a pixel of the region; check their coordinates, and zones_crs"))
			}
		}
	}
	return nil
}

func (s *Study) shapes() ([]zone.Shape, mapping, error) {
	q, region := s.question, s.Selection.Region
	if s.pixels || !q.zoned() {
		return nil, nil, nil
	}
	if q.Grid != nil {
		cells := zone.Grid(region, image.Pt(q.Grid[0], q.Grid[1]))
		if cells == nil {
			return nil, nil, invalid("grid=%d,%d cuts %dx%d pixels into more than %d cells, which is the limit; use larger cells, or a region",
				q.Grid[0], q.Grid[1], region.Dx(), region.Dy(), zone.MaxZones)
		}
		return cells, nil, nil
	}
	list, err := zone.Parse(q.Zones)
	if err != nil {
		return nil, nil, err
	}
	if s.applied.ZonesCRS = cmp.Or(q.ZonesCRS, list.CRS); s.applied.ZonesCRS == "" {
		s.applied.ZonesCRS = s.guessCRS(list)
	}
	toPixels, err := s.mappingFrom(s.applied.ZonesCRS)
	return list.Shapes, toPixels, err
}

func (s *Study) mappingFrom(crs string) (mapping, error) {
	switch strings.ToLower(crs) {
	case pixelCRS:
		return unmapped, nil
	case lonLatCRS:
		crs = "OGC:CRS84"
	}
	return s.largest.File.Geo.ToPixels(crs)
}

// guessCRS takes coordinates for pixels, unless they make sense only on the map.
func (s *Study) guessCRS(list *zone.List) string {
	size := s.largest.size()
	meets := func(low, high zone.Point) bool {
		return high.X > 0 && high.Y > 0 && low.X < float64(size.X) && low.Y < float64(size.Y)
	}
	const sceneDegrees = 3 // zones that are smaller than this, all together, are hardly meant as pixels
	low, high := list.Extent(unmapped)
	likelyPixels := meets(low, high) && max(high.X-low.X, high.Y-low.Y) >= sceneDegrees
	for _, crs := range []string{lonLatCRS, imageCRS} {
		if toPixels, err := s.mappingFrom(crs); err != nil || !meets(list.Extent(toPixels)) {
			continue
		}
		if !likelyPixels {
			return crs
		}
		s.warn(warning("zones_crs_assumed", "the zones were read as pixels, but would also lie on the image with zones_crs=%s; say which is meant", crs))
	}
	return pixelCRS
}

func (g *group) addZones(shapes []zone.Shape, toPixels mapping) (err error) {
	selection, band := g.grid.selection, g.grid.index
	origin, stepX, stepY := selection.Grid(band)
	filler := zone.Filler{Bounds: g.rect(), ToGrid: func(x, y float64) (float64, float64) {
		x, y = toPixels(x, y)
		return (x + float64(origin.X)) / stepX, (y + float64(origin.Y)) / stepY
	}}
	most, held := max(maxOverlap*scan.Area(g.rect()), minZonePixels), int64(0)
	for _, shape := range shapes {
		var z scan.Zone
		if !shape.Rect.Overlaps(selection.Region) {
			z, err = filler.Fill(shape.Polygons)
		} else if rect := selection.OnGrid(band, shape.Rect); !rect.Empty() {
			z = scan.Zone{rect}
		}
		if err != nil {
			return err
		}
		if g.zones, held = append(g.zones, z), held+z.Pixels(); held > most {
			return invalid("the zones overlap so much that they hold more than %d pixels, which is the limit for this region; ask for fewer at a time", most)
		}
	}
	return nil
}
