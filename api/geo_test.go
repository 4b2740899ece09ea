package api_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/geo"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// placedRamp is 531x301 pixels of 10 by 20 metres in UTM zone 29N, each holding x + 2y.
func placedRamp(t *testing.T) []byte {
	const gml = `<gml:FeatureCollection xmlns:gml="http://www.opengis.net/gml"><gml:RectifiedGrid>
<gml:origin><gml:Point srsName="urn:ogc:def:crs:EPSG::32629"><gml:pos>600005 5899990</gml:pos></gml:Point></gml:origin>
<gml:offsetVector>10 0</gml:offsetVector><gml:offsetVector>0 -20</gml:offsetVector></gml:RectifiedGrid></gml:FeatureCollection>`
	ramp := fixture.Paint(fixture.Spec{Width: 531, Height: 301, Depth: 12}, func(_, x, y int) int32 { return int32(x + 2*y) })
	file := fixture.Wrap(fixture.OpenJPEG(t, ramp), fixture.Colr(fixture.Gray))
	return slices.Insert(file, bytes.Index(file, []byte("jp2c"))-4, fixture.Box("asoc", fixture.Box("lbl ", []byte("gml.data")),
		fixture.Box("asoc", fixture.Box("lbl ", []byte("gml.root-instance")), fixture.Box("xml ", []byte(gml))))...)
}

// The expected values are those of GDAL 3.6.2: gdalinfo, gdal_translate, and gdal_rasterize for the zones.
func TestAGeoreferencedImage(t *testing.T) {
	c := start(t, servertest.Config{})
	stored := as[struct {
		ID, CRS   string
		Transform [6]float64
	}](c.post("/v1/images", placedRamp(t)), http.StatusCreated)
	equal(t, "the CRS", stored.CRS, "EPSG:32629")
	equal(t, "the transform", stored.Transform, [6]float64{600000, 10, 0, 5900000, 0, -20})

	for query, want := range map[string]string{
		"region=101,50,199,240":                 "[601010.000 10.000 0.000 5899000.000 0.000 -20.000]",
		"region=101,50,199,240&expression=b1/2": "[601010.000 10.000 0.000 5899000.000 0.000 -20.000]",
		"reduce=2&window=auto":                  "[600000.000 39.925 0.000 5900000.000 0.000 -79.211]",
	} {
		place, _ := geo.Parse(c.get("/v1/images/"+stored.ID+"/pixels?format=tiff&"+query).status(http.StatusOK).body, nil)
		if place == nil || place.CRS != stored.CRS || fmt.Sprintf("%.3f", place.Transform) != want {
			t.Errorf("%s: the TIFF is at %+v, want %s", query, place, want)
		}
	}

	for crs, zone := range map[string]struct {
		ring       string
		count, sum int64
	}{
		"image":  {"[600503,5899207],[604011,5898501],[601777,5895013],[600503,5899207]", 34532, 15567763},
		"lonlat": {"[-7.49,53.23],[-7.44,53.22],[-7.48,53.195],[-7.49,53.23]", 30648, 14922065},
	} {
		query := url.Values{"zones_crs": {crs}, "zones": {`{"type":"Polygon","coordinates":[[` + zone.ring + `]]}`}}
		answer := as[struct{ Zones []result }](c.get("/v1/images/"+stored.ID+"/stats?"+query.Encode()), http.StatusOK)
		got := answer.Zones[0].Bands[0]
		equal(t, crs+": the count and the sum", [2]int64{got.Count, int64(got.Sum)}, [2]int64{zone.count, zone.sum})
	}
}
