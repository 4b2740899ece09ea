package zone_test

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/query/zone"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// burn prints a line of 0 and 1 for each geometry, on 24 by 24 pixels.
const burn = `
import sys
from osgeo import gdal, ogr

gdal.PushErrorHandler("CPLQuietErrorHandler")
for text in sys.argv[2:]:
    raster = gdal.GetDriverByName("MEM").Create("", 24, 24)
    raster.SetGeoTransform((0, 1, 0, 0, 0, 1))
    vectors = ogr.GetDriverByName("Memory").CreateDataSource("")
    layer = vectors.CreateLayer("zones")
    feature = ogr.Feature(layer.GetLayerDefn())
    feature.SetGeometry(ogr.CreateGeometryFromJson(text))
    layer.CreateFeature(feature)
    gdal.RasterizeLayer(raster, [1], layer, burn_values=[1], options=["ALL_TOUCHED=" + sys.argv[1]])
    print("".join(map(str, raster.ReadAsArray().ravel())))
`

// star is a ring of 3 to 9 vertices around a point, between half the radius and the radius from it.
func star(r *rand.Rand, x, y, radius float64) string {
	positions := make([]string, 3+r.IntN(7))
	for i := range positions {
		sin, cos := math.Sincos(2 * math.Pi * (float64(i) + r.Float64()/2) / float64(len(positions)))
		reach := radius * (1 + r.Float64()) / 2
		positions[i] = fmt.Sprintf("[%v,%v]", x+reach*cos, y+reach*sin)
	}
	return "[" + strings.Join(positions, ",") + "," + positions[0] + "]"
}

func seededGeometries() []string {
	r := rand.New(rand.NewPCG(17, 4))
	geometries := []string{
		polygon(`[[2,2],[9,2],[9,7],[2,7],[2,2]]`),
		polygon(`[[2.2,2.7],[9.6,2.7],[9.6,7.1],[2.2,7.1],[2.2,2.7]]`),
		polygon(`[[4,4],[20,4],[12,20],[4,4]]`),
		polygon(`[[12,2],[20,10],[12,18],[4,10],[12,2]]`),
	}
	for i := range 300 {
		x, y, radius := 28*r.Float64()-2, 28*r.Float64()-2, 0.5+16*r.Float64()
		switch i % 5 {
		case 0:
			geometries = append(geometries, polygon(star(r, x, y, radius+8)+","+star(r, x, y, 3)))
		case 1:
			geometries = append(geometries, `{"type":"MultiPolygon","coordinates":[[`+star(r, x, y, 4)+`],[`+star(r, x+9, y, 4)+`]]}`)
		case 2:
			geometries = append(geometries, `{"type":"MultiPoint","coordinates":`+star(r, x, y, radius)+`}`)
		default:
			geometries = append(geometries, polygon(star(r, x, y, radius)))
		}
	}
	return geometries
}

func TestPixelsAreGDALs(t *testing.T) {
	geometries, bounds := seededGeometries(), image.Rect(0, 0, 24, 24)
	list, err := zone.Parse([]byte("[" + strings.Join(geometries, ",") + "]"))
	if err != nil {
		t.Fatal(err)
	}
	for _, allTouched := range []bool{false, true} {
		want := strings.Fields(fixture.GDAL(t, burn, append([]string{fmt.Sprint(allTouched)}, geometries...)...))
		filled, err := zone.Canvas{Bounds: bounds, ToGrid: unmapped, AllTouched: allTouched}.Fill(list.Shapes)
		if err != nil {
			t.Fatal(err)
		}
		for i, rects := range filled {
			pixels, err := pixelsOf(rects, bounds)
			if err != nil {
				t.Fatal(err)
			}
			for k, burnt := range want[i] {
				if p := image.Pt(k%24, k/24); pixels[p] != (burnt == '1') {
					t.Errorf("with all_touched=%v, GDAL has %c at %v of %s", allTouched, burnt, p, geometries[i])
				}
			}
		}
	}
}
