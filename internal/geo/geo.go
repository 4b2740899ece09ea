// Package geo places an image on the Earth, from its GeoTIFF tags or its GeoJP2 or GMLJP2 box.
// Where the specifications leave room, it reads them as GDAL does.
package geo

import (
	"fmt"
	"image"
	"math"

	"github.com/subband-dev/subband/internal/fault"
)

// UserDefined is the CRS of an image whose GeoTIFF keys spell one out, instead of naming it.
const UserDefined = "user-defined"

// Reference maps pixels to coordinates. It is immutable.
type Reference struct {
	// CRS is "EPSG:" and a code, or UserDefined, or empty when the file does not say.
	CRS string `json:"crs,omitempty"`
	// Transform takes a column and a row, counted from the first pixel's outer corner, to
	// x = t[0] + column*t[1] + row*t[2] and y = t[3] + column*t[4] + row*t[5]. Longitude is x.
	Transform [6]float64 `json:"transform"`

	keys *keySet // GeoTIFF's own, or nil
}

// Parse reads the contents of GeoJP2's uuid box, after the UUID, and GMLJP2's XML. Either may be empty.
// GeoJP2 takes precedence. The result is nil if neither places the image.
func Parse(geoJP2, gml []byte) (*Reference, []fault.Warning) {
	var warnings []fault.Warning
	read := func(name string, box []byte, parse func([]byte) (*Reference, error)) *Reference {
		if len(box) == 0 {
			return nil
		}
		r, err := parse(box)
		r, found := checked("the "+name+" box", r, err)
		warnings = fault.AddWarnings(warnings, found...)
		return r
	}
	first, second := read("GeoJP2", geoJP2, parseGeoJP2), read("GMLJP2", gml, parseGML)
	if first == nil {
		return second, warnings
	}
	if second != nil && !first.agrees(second) {
		warnings = append(warnings, fault.Warning{Code: "georeference_conflict",
			Detail: "the GeoJP2 and GMLJP2 boxes place the image differently; GeoJP2's place is used"})
	}
	return first, warnings
}

// checked turns the failure to read a reference, or one that is unusable, into a warning.
func checked(what string, r *Reference, err error) (*Reference, []fault.Warning) {
	if err == nil && r != nil {
		err = r.check()
	}
	if err != nil {
		return nil, []fault.Warning{{Code: "georeference_ignored", Detail: what + " is ignored: " + fault.Cause(err)}}
	}
	return r, nil
}

// check bounds the transform, so that those of views and its inverse are finite too.
func (r *Reference) check() error {
	const largest = 1e30
	for _, v := range r.Transform {
		if !(math.Abs(v) < largest) {
			return fmt.Errorf("its transform holds %g", v)
		}
	}
	if math.Abs(r.determinant()) < 1/largest {
		return fmt.Errorf("its pixels have no area")
	}
	return nil
}

func (r *Reference) determinant() float64 {
	t := &r.Transform
	return t[1]*t[5] - t[2]*t[4]
}

// agrees allows for the digits that XML drops.
func (r *Reference) agrees(other *Reference) bool {
	if a, b := epsgCode(r.CRS), epsgCode(other.CRS); a != 0 && b != 0 && a != b {
		return false
	}
	pixel := math.Sqrt(math.Abs(r.determinant()))
	for i, share := range [6]float64{1e-2, 1e-5, 1e-5, 1e-2, 1e-5, 1e-5} {
		if math.Abs(r.Transform[i]-other.Transform[i]) > share*pixel {
			return false
		}
	}
	return true
}

// Part returns the reference of part of a grid that spans the whole image of the given size. As with GDAL's
// overviews, a reduced grid's pixels divide the extent evenly, though its size was rounded. The part of nil is nil.
func (r *Reference) Part(size image.Point, grid, part image.Rectangle) *Reference {
	if r == nil || grid.Empty() {
		return nil
	}
	stepX, stepY, first := float64(size.X)/float64(grid.Dx()), float64(size.Y)/float64(grid.Dy()), part.Min.Sub(grid.Min)
	return r.viewAt(float64(first.X)*stepX, float64(first.Y)*stepY, stepX, stepY)
}

// From returns the reference of the same grid, counted from another of its pixels. That of nil is nil.
func (r *Reference) From(first image.Point) *Reference {
	if r == nil {
		return nil
	}
	return r.viewAt(float64(first.X), float64(first.Y), 1, 1)
}

// viewAt moves the first pixel's corner, and makes pixels stepX by stepY, all in r's pixels.
func (r *Reference) viewAt(column, row, stepX, stepY float64) *Reference {
	view, t := *r, &r.Transform
	view.Transform = [6]float64{
		t[0] + column*t[1] + row*t[2], t[1] * stepX, t[2] * stepY,
		t[3] + column*t[4] + row*t[5], t[4] * stepX, t[5] * stepY,
	}
	return &view
}

// ToPixels returns the map from crs to r's pixels, whose centres are at halves. The crs is "image" or
// the image's own name for it, or longitude and latitude: "", "EPSG:4326" or "OGC:CRS84".
// A point that has no place in the image's projection becomes NaN.
func (r *Reference) ToPixels(crs string) (func(x, y float64) (px, py float64), error) {
	if r == nil {
		return nil, fault.New(fault.InvalidRequest, "the image has no georeference; give zones in pixels")
	}
	project, err := r.projectionFrom(crs)
	if err != nil {
		return nil, err
	}
	t, determinant := r.Transform, r.determinant()
	return func(x, y float64) (px, py float64) {
		x, y = project(x, y)
		x, y = x-t[0], y-t[3]
		return (x*t[5] - y*t[2]) / determinant, (y*t[1] - x*t[4]) / determinant
	}, nil
}
