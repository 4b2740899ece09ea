package engine_test

import (
	"fmt"
	"image"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func box(left, top, right, bottom float64) string {
	return fmt.Sprintf(`"type":"Polygon","coordinates":[[[%v,%v],[%v,%[2]v],[%[3]v,%v],[%[1]v,%[4]v],[%[1]v,%[2]v]]]`, left, top, right, bottom)
}

// placed is a picture of 10 m pixels in UTM zone 33, whose corner is 300 m west of the zone's meridian (15° east) and 200 m north of the equator.
func placed(t testing.TB) engine.Input { return placedIn(t, "EPSG:32633") }

func placedIn(t testing.TB, crs string) engine.Input {
	gml := `<RectifiedGrid><origin><Point srsName="` + crs + `"><pos>499705 195</pos></Point></origin>
		<offsetVector>10 0</offsetVector><offsetVector>0 -10</offsetVector></RectifiedGrid>`
	label := func(text string) []byte { return fixture.Box("lbl ", []byte(text)) }
	boxes := fixture.Box("asoc", label("gml.data"), fixture.Box("asoc", label("gml.root-instance"), fixture.Box("xml ", []byte(gml))))
	return inputOf(append(fixture.Wrap(fixture.Read(t, fixture.HTLossless), fixture.Colr(16)), boxes...))
}

func TestZonesOnTheMap(t *testing.T) {
	a, in := onCPU(t), placed(t)
	want := asJSON(a.statistics(in, `{"zones":[30,20,11,22]}`).Bands)
	// At the equator 0.001° is 111.3 m of longitude, and 110.5 m of latitude.
	metres, degrees := box(500000, 0, 500110, -220), box(15, 0, 15.001, -0.002)
	for _, c := range []struct{ question, crs string }{
		{`{"zones":{` + box(30, 20, 41, 42) + `},"zones_crs":"pixel"}`, "pixel"},
		{`{"zones":{` + metres + `}}`, "image"},
		{`{"zones":{` + degrees + `}}`, "lonlat"},
		{`{"zones":{` + metres + `},"zones_crs":"EPSG:32633"}`, "EPSG:32633"},
		{`{"zones":{` + degrees + `},"zones_crs":"lonlat"}`, "lonlat"},
		{`{"zones":{"crs":{"properties":{"name":"urn:ogc:def:crs:EPSG::32633"}},` + metres + `}}`, "urn:ogc:def:crs:EPSG::32633"},
	} {
		if got := a.statistics(in, c.question); asJSON(got.Bands) != want || got.Applied.ZonesCRS != c.crs {
			t.Errorf("%s gives %s, want %s in %s", c.question, asJSON(got), want, c.crs)
		}
	}
	if r := a.run(engine.Request{Input: in, Analysis: questionOf(t, `{"zones":{`+metres+`},"zones_crs":"pixel"}`)}); !warns(r, "empty_zones") {
		t.Errorf("for zones beside the image, the warnings are %v", r.Warnings)
	}
	r := a.run(engine.Request{Input: in, Options: plan.Options{Region: new(image.Rect(30, 20, 40, 30))}, Pixels: true,
		Analysis: questionOf(t, `{"expression":"shift(b1,2,2,0)"}`)})
	a.expect(r.Pixels.Geo, `"transform":[500000,10,0,0,0,-10]`)
}

func TestGeoJSONOnTheMapIsNeverTakenForPixels(t *testing.T) {
	a, in := onCPU(t), placed(t)
	for what, zones := range map[string]string{
		"a district of Bavaria": box(10, 47, 14, 51),
		"a farm in Australia":   box(151, -34, 151.01, -33.99),
		"a point in Hawaii":     `"type":"Point","coordinates":[-155,20]`,
	} {
		r := a.run(engine.Request{Input: in, Analysis: questionOf(t, `{"zones":{`+zones+`}}`)})
		if got := r.Aggregates.Statistics(); got.Applied.ZonesCRS != "lonlat" || got.Bands[0].Count != 0 || !warns(r, "empty_zones") {
			t.Errorf("%s gives %s, with the warnings %v", what, asJSON(got), r.Warnings)
		}
	}
	for _, c := range []struct {
		in            engine.Input
		zones, phrase string
		code          fault.Code
	}{
		{in, box(30, 20, 200, 95), "zones_crs=pixel", fault.InvalidRequest},
		{in, box(-180, -90, 180, 90), "clip the zone", fault.InvalidRequest},
		{placedIn(t, "EPSG:2263"), box(7, 47, 13, 53), "EPSG:2263", fault.UnsupportedFeature},
	} {
		err := a.runAll(engine.Request{Input: c.in, Analysis: questionOf(t, `{"zones":{`+c.zones+`}}`)})[0].Err
		if fault.CodeOf(err) != c.code || !strings.Contains(err.Error(), c.phrase) {
			t.Errorf("%s gives %v, want %s", c.zones, err, c.phrase)
		}
	}
}

func TestPointsLinesAndTouchedPixels(t *testing.T) {
	in := placed(t)
	const line, point = `{"type":"LineString","coordinates":[[15,0],[15.001,0]]}`, `{"type":"Point","coordinates":[15.0001,-0.0001]}`
	features := `{"type":"FeatureCollection","features":[{"type":"Feature","geometry":` + line + `},
		{"type":"Feature","properties":{"crop": "rye", "ha": 2.50},"geometry":{"type":"GeometryCollection","geometries":[` + line + `,` + point + `]}}]}`
	onBoth(t, func(a asker) {
		pixelsOf := func(options string) string { return asJSON(a.statistics(in, options).Bands) }
		r := a.run(engine.Request{Input: in, Analysis: questionOf(t, `{"zones":`+features+`}`)})
		zones := r.Aggregates.Statistics().Zones
		if zones[0].Bands[0].Count != 0 || asJSON(zones[1].Bands) != pixelsOf(`{"zones":[31,21,1,1]}`) || !warns(r, "lines_skipped") {
			a.Errorf("got %s, with the warnings %v", asJSON(zones), r.Warnings)
		}
		a.expect(zones[1], `"properties":{"crop":"rye","ha":2.50}`)
		if got := pixelsOf(`{"all_touched":true,"zones":{` + box(500008, -8, 500012, -22) + `}}`); got != pixelsOf(`{"zones":[30,20,2,3]}`) {
			a.Errorf("all_touched gives %s", got)
		}
	})
}

func TestMembershipOfAList(t *testing.T) {
	in := rowOf("<i2", []int16{3, 4, 5, 8, 4, 0}...)
	onBoth(t, func(a asker) {
		a.expect(a.statistics(in, `{"mask":"b1 in (4, 5)"}`), `"count":3,"sum":13,`)
		a.expect(a.statistics(in, `{"mask":"b1 not in (4, 5)","nodata":0}`), `"count":2,"sum":11,`)
	})
}
