package analysis

import (
	"cmp"
	"fmt"
	"image"
	"math"

	"github.com/subband-dev/subband/internal/geo"
	"github.com/subband-dev/subband/internal/raster"
)

// checkImages refuses images that would combine into a wrong answer.
func (q *Query) checkImages() error {
	if q.options.UncheckedImages {
		return nil
	}
	return cmp.Or(q.checkPlaces(), q.checkSharedUnits())
}

// checkPlaces refuses georeferenced images that do not cover the same ground, since they are laid corner on corner.
func (q *Query) checkPlaces() error {
	var first *operand
	for _, u := range q.operands {
		switch {
		case u.File.Geo == nil:
		case first == nil:
			first = u
		case !samePlace(first, u, q.largest.size()):
			return invalid("%.40q and %.40q are images of different places (%s, and %s); "+
				"combine images of one scene, or first resample them to one grid, as gdalwarp does",
				first.Name, u.Name, describePlace(first.File.Geo), describePlace(u.File.Geo))
		}
	}
	return nil
}

// samePlace reports whether the corners of the common grid lie within half a pixel of each other, by the coarser image's pixels.
func samePlace(a, b *operand, grid image.Point) bool {
	if crsA, crsB := a.File.Geo.CRS, b.File.Geo.CRS; crsA != "" && crsB != "" && crsA != crsB {
		return false
	}
	ground := func(u *operand, p image.Point) (x, y float64) {
		t, column, row := &u.File.Geo.Transform, float64(p.X)/float64(u.factor), float64(p.Y)/float64(u.factor)
		return t[0] + column*t[1] + row*t[2], t[3] + column*t[4] + row*t[5]
	}
	pixel := func(u *operand) float64 { return math.Hypot(u.File.Geo.Transform[1], u.File.Geo.Transform[4]) }
	coarser := max(pixel(a), pixel(b))
	for _, corner := range []image.Point{{}, {X: grid.X}, {Y: grid.Y}} {
		// An overview whose size was rounded up is stretched over the same ground, which moves its far corners by up to a pixel.
		tolerance := coarser / 2
		if corner != (image.Point{}) && a.factor != b.factor {
			tolerance = coarser
		}
		ax, ay := ground(a, corner)
		bx, by := ground(b, corner)
		if math.Hypot(ax-bx, ay-by) > tolerance {
			return false
		}
	}
	return true
}

func describePlace(place *geo.Reference) string {
	t := place.Transform
	text := fmt.Sprintf("pixels of %.6g from %.10g, %.10g", math.Hypot(t[1], t[4]), t[0], t[3])
	if place.CRS != "" {
		text += fmt.Sprintf(" in %.40s", place.CRS)
	}
	return text
}

// checkSharedUnits refuses a request-wide scale or offset that reaches images of unlike sample formats.
// Those hardly share their units: an offset that is meant for reflectances would also shift a class map.
func (q *Query) checkSharedUnits() error {
	for _, option := range []struct {
		name string
		of   func(*Reading) *float64
	}{
		{"scale", func(r *Reading) *float64 { return r.Scale }},
		{"offset", func(r *Reading) *float64 { return r.Offset }},
	} {
		shared := option.of(&q.options.Reading)
		var first *operand
		for _, u := range q.operands {
			switch {
			case shared == nil || u.Reading.Rescale || option.of(&u.Reading) != nil:
			case first == nil:
				first = u
			case u.format() != first.format():
				return invalid("%s=%v would apply to both %.40q (%s) and %.40q (%s), which hold different kinds of values; "+
					`set it for each image that needs it, as in "images": {%.40q: {"image": "ID", %q: %v}}`,
					option.name, *shared, first.Name, first.format().Name(), u.Name, u.format().Name(), first.Name, option.name, *shared)
			}
		}
	}
	return nil
}

// format is that of the band which the operand's name stands for.
func (u *operand) format() raster.Format { return u.selection.Bands[0].Format }
