// Package iiif parses the requests of the IIIF Image API 3.0, at level 2, and describes its images. Package view
// makes the pictures.
// Section numbers are the specification's.
package iiif

import (
	"fmt"
	"image"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/view"
)

// The limits on an answer's size.
const (
	maxSide = 16384
	maxArea = 1 << 25
)

var (
	formats   = map[string]export.Format{"jpg": export.JPEG, "png": export.PNG, "tif": export.TIFF}
	qualities = map[string]view.Quality{"default": view.Color, "color": view.Color, "gray": view.Gray, "bitonal": view.Bitonal}

	integer = regexp.MustCompile(`^\d+$`)
	decimal = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)$`)
)

// Request is an image request, resolved against its image.
type Request struct {
	view.Request
	full image.Point
	file string // the last segment
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// Parse reads the four segments of an image request's path, unescaped, for an image of the given size.
func Parse(full image.Point, region, size, rotation, file string) (r Request, err error) {
	r.full = full
	if r.Region, err = parseRegion(region, full); err != nil {
		return r, err
	}
	if r.Size, err = parseSize(size, r.Region.Size()); err != nil {
		return r, err
	}
	angle, mirror := strings.CutPrefix(rotation, "!")
	degrees := numbers(angle, decimal, 1)
	if degrees == nil || degrees[0] > 360 || math.Mod(degrees[0], 90) != 0 {
		return r, invalid("rotation %.40q is not supported; use 0, 90, 180 or 270, after ! to mirror", rotation)
	}
	r.Mirror, r.Turns = mirror, int(degrees[0])/90%4
	quality, extension, _ := strings.Cut(file, ".")
	if _, known := qualities[quality]; !known {
		return r, invalid("quality %.40q is unknown; use default, color, gray or bitonal", quality)
	}
	r.Quality, r.Format, r.file = qualities[quality], formats[extension], file
	if r.Format == "" {
		return r, invalid("format %.40q is not supported; end the path with .jpg, .png or .tif", extension)
	}
	return r, nil
}

// Canonical returns the one spelling of the request's path (4.8).
func (r Request) Canonical() string {
	region, size, rotation := "full", fmt.Sprintf("%d,%d", r.Size.X, r.Size.Y), strconv.Itoa(90*r.Turns)
	extent := r.Region.Size()
	if extent != r.full {
		region = fmt.Sprintf("%d,%d,%d,%d", r.Region.Min.X, r.Region.Min.Y, extent.X, extent.Y)
	}
	switch {
	case r.Size == largest(extent, 1):
		size = "max"
	case r.Size == largest(extent, math.Inf(1)):
		size = "^max"
	case r.Size.X > extent.X || r.Size.Y > extent.Y:
		size = "^" + size
	}
	if r.Mirror {
		rotation = "!" + rotation
	}
	return strings.Join([]string{region, size, rotation, r.file}, "/")
}

// numbers returns the count numbers of a list, or nil. Huge ones are cut down to what cannot overflow.
func numbers(list string, form *regexp.Regexp, count int) (values []float64) {
	fields := strings.SplitN(list, ",", count)
	for _, field := range fields {
		if len(fields) != count || !form.MatchString(field) {
			return nil
		}
		value, _ := strconv.ParseFloat(field, 64) // It can fail only by being infinite.
		values = append(values, min(value, 1e10))
	}
	return values
}

func round(v float64) int { return int(math.Round(v)) }

// parseRegion follows 4.1.
func parseRegion(text string, full image.Point) (image.Rectangle, error) {
	whole := image.Rectangle{Max: full}
	switch text {
	case "full":
		return whole, nil
	case "square":
		side := min(full.X, full.Y)
		return image.Rect(0, 0, side, side).Add(full.Sub(image.Pt(side, side)).Div(2)), nil
	}
	form, unitX, unitY := integer, 1.0, 1.0
	list, percent := strings.CutPrefix(text, "pct:")
	if percent {
		form, unitX, unitY = decimal, float64(full.X)/100, float64(full.Y)/100
	}
	v := numbers(list, form, 4)
	if v == nil {
		return whole, invalid("region %.60q is not full, square, x,y,w,h or pct:x,y,w,h", text)
	}
	// Edges are rounded, not sizes, so that regions which adjoin in percentages adjoin in pixels.
	region := image.Rect(round(v[0]*unitX), round(v[1]*unitY), round((v[0]+v[2])*unitX), round((v[1]+v[3])*unitY)).Intersect(whole)
	if region.Empty() {
		return whole, invalid("region %.60q holds no pixel of the %dx%d image", text, full.X, full.Y)
	}
	return region, nil
}

// parseSize follows 4.2.
func parseSize(text string, region image.Point) (image.Point, error) {
	form, upscale := strings.CutPrefix(text, "^")
	most := 1.0
	if upscale {
		most = math.Inf(1)
	}
	size, scale, ok := sizeOf(form, region, most)
	switch {
	case !ok:
		return size, invalid("size %.60q is not max, w, or ,h or w,h or !w,h or pct:n", text)
	case scale > most:
		return size, invalid("size %.60q is larger than the %dx%d region; put ^ before it to enlarge", text, region.X, region.Y)
	case size.X < 1 || size.Y < 1:
		return size, invalid("size %.60q leaves the %dx%d region less than a pixel", text, region.X, region.Y)
	case !fits(size):
		return size, invalid("size %.60q is beyond the limits of %d pixels a side and %d in all; use max, or ask for tiles", text, maxSide, maxArea)
	}
	return size, nil
}

// sizeOf also returns the greater of the two axes' scales. The forms that leave the scale to the server keep it within most.
func sizeOf(form string, region image.Point, most float64) (size image.Point, scale float64, ok bool) {
	width, height := float64(region.X), float64(region.Y)
	after := func(prefix string, kind *regexp.Regexp, count int) []float64 {
		if list, found := strings.CutPrefix(form, prefix); found {
			return numbers(list, kind, count)
		}
		return nil
	}
	if form == "max" {
		return largest(region, most), 0, true
	}
	if v := after("!", integer, 2); v != nil {
		return largest(region, min(most, v[0]/width, v[1]/height)), 0, true
	}
	if v := numbers(form, integer, 2); v != nil {
		return image.Pt(int(v[0]), int(v[1])), max(v[0]/width, v[1]/height), true
	}
	if v := after("pct:", decimal, 1); v != nil {
		scale = v[0] / 100
	} else if v := after(",", integer, 1); v != nil {
		scale = v[0] / height
	} else if v := numbers(strings.TrimSuffix(form, ","), integer, 1); v != nil && strings.HasSuffix(form, ",") {
		scale = v[0] / width
	} else {
		return size, 0, false
	}
	return scaled(region, scale), scale, true
}

// scaled keeps a thin region one pixel thick, as long as its longer side has a pixel.
func scaled(region image.Point, scale float64) image.Point {
	scale = min(scale, 2*maxSide) // Any more is as far beyond the limits, and might overflow.
	size := image.Pt(round(float64(region.X)*scale), round(float64(region.Y)*scale))
	if size == (image.Point{}) {
		return size
	}
	return image.Pt(max(size.X, 1), max(size.Y, 1))
}

func fits(size image.Point) bool { return max(size.X, size.Y) <= maxSide && size.X*size.Y <= maxArea }

// largest scales a region by as much of scale as the limits allow.
func largest(region image.Point, scale float64) image.Point {
	longer := float64(max(region.X, region.Y))
	scale = min(scale, maxSide/longer, math.Sqrt(maxArea/(float64(region.X)*float64(region.Y))))
	for !fits(scaled(region, scale)) { // Rounding went up.
		scale -= 0.5 / longer
	}
	return scaled(region, scale)
}
