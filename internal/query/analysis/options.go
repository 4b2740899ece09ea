// Package analysis turns a request about pixels into scans, and the scans' results into statistics.
// numpy, working in float64, is the reference for every value.
package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/zone"
	"github.com/subband-dev/subband/internal/raster"
)

// Limits of one request. Packages expr and zone have their own.
const (
	MaxBins        = 1 << 16
	MaxCategories  = 1 << 16 // distinct values of one band
	MaxPercentiles = 128
	MaxImages      = 32

	maxTargets = 200_000 // zones times bands
	maxNumbers = 1 << 22 // bins, categories and percentiles, over all zones and bands
)

// Options holds the options that go beyond the plain moments or the stored samples. Nil asks for just those.
// Its JSON keys are the options' names.
type Options struct {
	Reading

	Expression string `json:"expression,omitempty"` // several, between semicolons, give a band each
	Mask       string `json:"mask,omitempty"`

	View View `json:"-"` // for pixels only
	// Outlines gives each zone of a result its Outline, for drawing.
	Outlines bool `json:"-"`

	// No request can set these. A migration gave them to the jobs of the first release, which thus keep their meaning.

	IgnoreDeclared  bool `json:"ignore_declared,omitempty"`  // leave out only what the options name
	Blend           bool `json:"blend,omitempty"`            // reduce by the wavelet, whatever the samples stand for
	UncheckedImages bool `json:"unchecked_images,omitempty"` // combine images whatever their places and formats
	GuessZonesCRS   bool `json:"guess_zones_crs,omitempty"`  // GeoJSON is in pixels unless it lies on the map

	// The rest is for statistics only.

	DDOF        int       `json:"ddof,omitempty"`
	Percentiles []float64 `json:"percentiles,omitempty"`
	Method      string    `json:"method,omitempty"` // Linear if empty
	Bins        int       `json:"bins,omitempty"`   // 10 if only Range is given
	Range       []float64 `json:"range,omitempty"`  // low, high
	Categorical bool      `json:"categorical,omitempty"`

	Grid       []int      `json:"grid,omitempty"`        // a cell's width and height, in full-resolution pixels
	Zones      *zone.Text `json:"zones,omitempty"`       // GeoJSON, or a list of GeoJSON and [x, y, w, h]
	ZonesCRS   string     `json:"zones_crs,omitempty"`   // of the GeoJSON: "pixel", "image", "lonlat" or "EPSG:n"
	AllTouched bool       `json:"all_touched,omitempty"` // a polygon takes every pixel that it touches
}

// Reading tells how an image's stored values are masked, and then scaled.
type Reading struct {
	Nodata  raster.Decimal `json:"nodata,omitempty"` // in place of the file's own; or NoNodata
	Valid   []Number       `json:"valid,omitempty"`  // low, high; both are kept
	Scale   *float64       `json:"scale,omitempty"`
	Offset  *float64       `json:"offset,omitempty"`
	Rescale bool           `json:"rescale,omitempty"` // take Scale and Offset from the file
}

// NoNodata counts everything that the file declares empty.
const NoNodata raster.Decimal = "none"

// View tells whether pixels are for a picture. Its empty pixels come as NaN, with Meaning.Unmasked set.
type View uint8

// The views differ in how they reduce an image that has empty pixels.
const (
	NoView     View = iota
	ExactView       // picks samples, so no value is a blend of data and emptiness
	SmoothView      // uses the wavelet, which is far quicker but leaves a fringe
)

// The methods for percentiles, with numpy's names.
const (
	Linear      = "linear"
	InvertedCDF = "inverted_cdf"
)

// plain stands in for nil Options.
var plain Options

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// NeedsScan reports whether the answer takes more than a coded file's moments, or its samples if pixels are asked for.
func (o *Options) NeedsScan(s *plan.Selection, pixels bool) bool {
	o = cmp.Or(o, &plain)
	if o.computes(&o.Reading) || o.zoned() || o.declarations(&o.Reading, s.Declared, pixels).Any() || !o.scalesMoments(s) || s.Mixed || s.OneGrid {
		return true
	}
	if o.scales() && slices.ContainsFunc(s.Bands, func(b plan.Band) bool { return b.Classes() }) {
		return true
	}
	if pixels {
		return o.scales() || (s.Meaning.Nodata != "" || s.Meaning.NeedsMask) && !o.keepsDeclaredNodata(&o.Reading)
	}
	return o.distributes()
}

func (o *Options) zoned() bool { return o.Grid != nil || o.Zones != nil }

func (o *Options) distributes() bool { return len(o.Percentiles) > 0 || o.bins() > 0 || o.Categorical }

func (o *Options) bins() int {
	if o.Range != nil {
		return cmp.Or(o.Bins, 10)
	}
	return o.Bins
}

// hasNodata reports whether the reading names a value to leave out. NaN always is.
func (r *Reading) hasNodata() bool { return !math.IsNaN(r.Nodata.Float64()) }

func (o *Options) keepsDeclaredNodata(r *Reading) bool { return r.Nodata == "" && !o.IgnoreDeclared }

func (r *Reading) masks() bool  { return r.hasNodata() || r.Valid != nil }
func (r *Reading) scales() bool { return r.Scale != nil || r.Offset != nil || r.Rescale }

// over fills r's unset fields from base.
func (r Reading) over(base Reading) Reading {
	r.Nodata = cmp.Or(r.Nodata, base.Nodata)
	if r.Valid == nil {
		r.Valid = base.Valid
	}
	if !r.Rescale {
		r.Rescale = base.Rescale && !r.scales()
		r.Scale, r.Offset = cmp.Or(r.Scale, base.Scale), cmp.Or(r.Offset, base.Offset)
	}
	return r
}

// Check returns an invalid_request for options that no file could satisfy.
func (o *Options) Check() error {
	if o == nil {
		return nil
	}
	_, err := o.parse()
	if err == nil && o.Zones != nil {
		_, err = o.Zones.List()
	}
	return err
}

func finite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// Check returns an invalid_request for a reading that no file could satisfy.
func (r *Reading) Check() error {
	switch {
	case r.Valid != nil && (len(r.Valid) != 2 || !(r.Valid[0].Float64() <= r.Valid[1].Float64())):
		return invalid("valid must be two numbers, low and then high, such as valid=1,10000")
	case r.Scale != nil && (!finite(*r.Scale) || *r.Scale == 0):
		return invalid("scale is %v; it must be a finite number other than 0", *r.Scale)
	case r.Offset != nil && !finite(*r.Offset):
		return invalid("offset is %v; it must be a finite number", *r.Offset)
	case r.Rescale && (r.Scale != nil || r.Offset != nil):
		return invalid("rescale=true takes the scale and offset from the file; leave out either it, or scale and offset")
	}
	return nil
}

func (o *Options) checkStatistics() error {
	switch {
	case o.DDOF < 0:
		return invalid("ddof is %d; it must be 0 (a population) or more (1 for a sample)", o.DDOF)
	case o.Method != "" && o.Method != Linear && o.Method != InvertedCDF:
		return invalid("method is %.40q; it must be %s or %s", o.Method, Linear, InvertedCDF)
	case len(o.Percentiles) > MaxPercentiles:
		return invalid("percentiles lists %d, and the limit is %d; ask for fewer, or for a histogram", len(o.Percentiles), MaxPercentiles)
	case o.Bins < 0 || o.Bins > MaxBins:
		return invalid("bins is %d; it must be from 1 to %d", o.Bins, MaxBins)
	case o.Range != nil && (len(o.Range) != 2 || o.Range[0] > o.Range[1] || !finite(o.Range[1]-o.Range[0])):
		return invalid("range must be two finite numbers, low and then high, such as range=0,255")
	case o.Categorical && o.bins() > 0:
		return invalid("categorical=true counts each value by itself; leave out either it, or bins and range")
	case o.Grid != nil && (len(o.Grid) != 2 || o.Grid[0] < 1 || o.Grid[1] < 1):
		return invalid("grid must be a cell's width and height in pixels, each at least 1, such as grid=256,256")
	case o.Grid != nil && o.Zones != nil:
		return invalid("grid and zones both divide the image; give one of them")
	}
	for _, p := range o.Percentiles {
		if !(p >= 0 && p <= 100) {
			return invalid("percentiles has %v; each must be from 0 to 100", p)
		}
	}
	return nil
}
