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

// A mapping takes a vertex to full-resolution pixels.
type mapping = func(x, y float64) (float64, float64)

func unmapped(x, y float64) (float64, float64) { return x, y }

func (s *Query) addZones() error {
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
		if s.options.Grid == nil && shapes != nil {
			if g.zones[0] = zone.Union(g.zones[1:]); len(g.zones[0]) == 0 {
				s.warn(warning("empty_zones", "no zone holds the centre of a pixel of the region; check their coordinates, and zones_crs"))
			}
		}
	}
	return nil
}

func (s *Query) shapes() ([]zone.Shape, mapping, error) {
	q, region := s.options, s.Selection.Region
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
		if s.applied.ZonesCRS, err = s.guessCRS(list); err != nil {
			return nil, nil, err
		}
	}
	toPixels, err := s.mappingFrom(s.applied.ZonesCRS)
	return list.Shapes, toPixels, err
}

func (s *Query) mappingFrom(crs string) (mapping, error) {
	switch strings.ToLower(crs) {
	case pixelCRS:
		return unmapped, nil
	case lonLatCRS:
		crs = "OGC:CRS84"
	}
	return s.largest.File.Geo.ToPixels(crs)
}

// guessCRS takes coordinates for pixels, unless they make more sense on the map.
func (s *Query) guessCRS(list *zone.List) (string, error) {
	const sceneDegrees = 3 // zones that are smaller than this, all together, are hardly meant as pixels
	size, written := s.largest.size(), list.Extent(unmapped, s.largest.size())
	if s.largest.File.Geo == nil || written.Vertices == 0 {
		return pixelCRS, nil
	}
	fitsPixels, guess := written.Meets && max(written.High.X-written.Low.X, written.High.Y-written.Low.Y) >= sceneDegrees, pixelCRS
	fitsDegrees := max(-written.Low.X, written.High.X) <= 180 && max(-written.Low.Y, written.High.Y) <= 90
	doubt := func() {
		s.warn(warning("zones_crs_assumed", "the zones could be in pixels or in map coordinates, and were read with zones_crs=%s; "+
			"say which is meant: pixel, image or lonlat", guess))
	}
	var unprojectable error
	for _, crs := range []string{lonLatCRS, imageCRS} {
		toPixels, err := s.mappingFrom(crs)
		if err != nil {
			unprojectable = err
			continue
		}
		if placed := list.Extent(toPixels, size); placed.Meets {
			if placed.Inside > 0 || !fitsPixels {
				guess = crs
			}
			if fitsPixels {
				doubt()
			}
			return guess, nil
		}
	}
	if unprojectable != nil && fitsDegrees {
		if !fitsPixels {
			return "", unprojectable
		}
		doubt()
	}
	return guess, nil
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
