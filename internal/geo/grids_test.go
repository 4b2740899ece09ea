package geo_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/geo"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// gridPoints prints longitude, latitude, x and y at 100 points of each CRS's area of use.
const gridPoints = `
import json, sys
from osgeo import osr

def crs(code: int) -> osr.SpatialReference:
    made = osr.SpatialReference()
    made.ImportFromEPSG(code)
    made.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return made

points = {}
for code in sys.argv[1:]:
    grid = crs(int(code))
    area, project = grid.GetAreaOfUse(), osr.CoordinateTransformation(crs(4326), grid)
    steps = [0.02 + 0.96 * i / 9 for i in range(10)]
    longitudes = [area.west_lon_degree + s * (area.east_lon_degree - area.west_lon_degree) for s in steps]
    latitudes = [area.south_lat_degree + s * (area.north_lat_degree - area.south_lat_degree) for s in steps]
    points[code] = [[x, y, *project.TransformPoint(x, y)[:2]] for x in longitudes for y in latitudes]
print(json.dumps(points))
`

func unitPixels(crs string) *geo.Reference {
	return &geo.Reference{CRS: crs, Transform: [6]float64{0, 1, 0, 0, 0, 1}}
}

func TestNationalGridsAgreeWithGDAL(t *testing.T) {
	codes := strings.Fields(`2154 27700 3035 28992 2056 31467 5070 3034 31287 3416 31370 3812 3942 3946 3950 31466 31468 31469
		2157 2180 3763 21781 6350 3310 3978 3005 3577 2193 3006 3067`)
	var points map[string][][4]float64
	must(t, json.Unmarshal([]byte(fixture.GDAL(t, gridPoints, codes...)), &points))
	for _, code := range codes {
		toPixels, err := unitPixels("EPSG:" + code).ToPixels("OGC:CRS84")
		must(t, err)
		worst := 0.0
		for _, p := range points[code] {
			x, y := toPixels(p[0], p[1])
			worst = max(worst, math.Hypot(x-p[2], y-p[3]))
		}
		if t.Logf("EPSG:%s is within %.4f m", code, worst); len(points[code]) == 0 || !(worst < 3) {
			t.Errorf("EPSG:%s is up to %v m from GDAL, at %d points", code, worst, len(points[code]))
		}
	}
}

func TestOtherGridsAreRefusedByName(t *testing.T) {
	for _, crs := range []string{"EPSG:2263", "EPSG:27572", "EPSG:4277", "EPSG:3413", geo.UserDefined} {
		if _, err := unitPixels(crs).ToPixels("OGC:CRS84"); fault.CodeOf(err) != fault.UnsupportedFeature || !strings.Contains(err.Error(), crs) {
			t.Errorf("%s gives %v", crs, err)
		}
	}
}

func TestTheFarSideOfTheEarthHasNoPlace(t *testing.T) {
	for _, crs := range []string{"EPSG:2154", "EPSG:3035", "EPSG:28992", "EPSG:2056", "EPSG:27700"} {
		toPixels, err := unitPixels(crs).ToPixels("EPSG:4258")
		must(t, err)
		if x, _ := toPixels(-172, -50); !math.IsNaN(x) {
			t.Errorf("%s puts it at x = %v", crs, x)
		}
	}
}
