package geo

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
)

const wgs84 = 4326

var (
	epsgName  = regexp.MustCompile(`(?i)^(?:epsg:|urn:(?:x-)?ogc:def:crs:epsg:(?:[\d.]*:)?|https?://www\.opengis\.net/(?:def/crs/epsg/[\d.]+/|gml/srs/epsg\.xml#))(\d{1,6})$`)
	crs84Name = regexp.MustCompile(`(?i)^(?:ogc:|urn:ogc:def:crs:ogc:[\d.]*:|https?://www\.opengis\.net/def/crs/ogc/[\d.]+/)?crs:?84$`)
)

// epsgCode returns the code in any usual spelling of a CRS's name, or 0. CRS84 differs from
// EPSG:4326 only in the order of its axes.
func epsgCode(name string) int {
	if crs84Name.MatchString(name) {
		return wgs84
	}
	match := epsgName.FindStringSubmatch(name)
	if match == nil {
		return 0
	}
	code, _ := strconv.Atoi(match[1]) // The pattern admits only a few digits.
	return code
}

func nameOf(code int) string { return "EPSG:" + strconv.Itoa(code) }

// northFirst reports whether coordinates under that name give latitude or northing first. Only
// OGC's URNs and URLs promise EPSG's order of axes: the older names always meant x, y.
func northFirst(name string) bool {
	if !strings.Contains(strings.ToLower(name), "def") || crs84Name.MatchString(name) {
		return false
	}
	return northFirstCodes.has(epsgCode(name))
}

// codeRuns holds the first and last code of each run, in order.
type codeRuns []int

func (runs codeRuns) has(code int) bool {
	i, found := slices.BinarySearch(runs, code)
	return found || i%2 == 1
}

func (r *Reference) projectionFrom(crs string) (projection, error) {
	own, from := epsgCode(r.CRS), epsgCode(cmp.Or(crs, nameOf(wgs84)))
	switch {
	case strings.EqualFold(crs, "image"), crs != "" && crs == r.CRS, from != 0 && from == own:
		return unchanged, nil
	case !isLonLat(from):
		return nil, fault.New(fault.InvalidRequest, "coordinates in %.60q cannot be placed: give them in the image's own CRS (%s), or as longitude and latitude (EPSG:4326)",
			crs, cmp.Or(r.CRS, "image"))
	}
	if project := fromDegrees(cmp.Or(own, r.keys.utmCode())); project != nil && r.keys.hasUsualUnits() {
		return project, nil
	}
	return nil, fault.New(fault.UnsupportedFeature, "longitude and latitude cannot be projected to this image's CRS, which is %s: "+
		"give the coordinates in the image's own CRS, with zones_crs=image", cmp.Or(r.CRS, "not stated"))
}
