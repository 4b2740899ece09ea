package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
)

func box(left, top, right, bottom float64) string {
	return fmt.Sprintf(`"type":"Polygon","coordinates":[[[%v,%v],[%v,%[2]v],[%[3]v,%v],[%[1]v,%[4]v],[%[1]v,%[2]v]]]`, left, top, right, bottom)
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
