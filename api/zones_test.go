package api_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func TestPropertiesReachResultsAndCSV(t *testing.T) {
	const features = `{"type": "FeatureCollection", "features": [
		{"type": "Feature", "properties": {"crop": "=rye, late", "ha": -1.50}, "geometry": {"type": "Point", "coordinates": [600005, 5899990]}},
		{"type": "Feature", "properties": {"tags": ["a"], "crop": null}, "geometry": {"type": "Point", "coordinates": [600035, 5899950]}}]}`
	c := start(t, servertest.Config{})
	answer := as[struct {
		Job, Image string
		Zones      []struct{ Properties json.RawMessage }
	}](c.postForm("/v1/stats?expression=b1;b1*2", part{"file", "ramp.jp2", placedRamp(t)}, part{"zones", "fields.geojson", []byte(features)}), http.StatusOK)
	equal(t, "the properties", string(answer.Zones[0].Properties), `{"crop":"=rye, late","ha":-1.50}`)

	own := object{"image": answer.Image, "zones": json.RawMessage(`{"type": "Feature", "properties": {"owner": "Ó Sé"}}`), "expression": nil}
	queued := c.finish(c.submit("stats", object{"zones": json.RawMessage(features), "expression": "b1;b1*2"},
		object{"image": answer.Image}, own, object{"image": "missing"}), "succeeded", 2, 1)
	const both = `0|'=rye, late|-1.50||%[1]s 0|'=rye, late|-1.50||%[1]s 7|||["a"]|%[1]s 14|||["a"]|%[1]s`
	for id, want := range map[string]string{
		answer.Job: "sum|properties.crop|properties.ha|properties.tags| " + fmt.Sprintf(both, ""),
		queued.ID:  "sum|properties.crop|properties.ha|properties.tags|properties.owner| " + fmt.Sprintf(both, "|") + " 0||||Ó Sé| |||||",
	} {
		rows, err := csv.NewReader(bytes.NewReader(c.get("/v1/jobs/" + id + "/items?format=csv").status(http.StatusOK).body)).ReadAll()
		must(t, err)
		var got []string
		for _, row := range rows {
			got = append(got, row[slices.Index(rows[0], "sum")]+"|"+strings.Join(row[slices.Index(rows[0], "properties.crop"):], "|")+"|")
		}
		equal(t, "the CSV", strings.Join(got, " "), want)
	}

	c.postForm("/v1/stats", part{"file", "ramp.jp2", placedRamp(t)}, part{"zones", "fields.geojson", []byte(strings.Replace(features, "null", "None", 1))}).
		refused(http.StatusBadRequest, "invalid_request", "line 3")
	latin1 := c.postForm("/v1/stats", part{"file", "ramp.jp2", placedRamp(t)}, part{"zones", "fields.geojson", []byte(strings.Replace(features, "rye", "bl\xe9", 1))})
	equal(t, "a warning of Latin-1", bytes.Contains(latin1.status(http.StatusOK).body, []byte("zones_not_utf8")), true)
	equal(t, "the number of cells", len(as[struct{ Zones []result }](c.get("/v1/images/"+answer.Image+"/stats?grid=20,20"), http.StatusOK).Zones), 27*16)
}

func TestACompressedTIFF(t *testing.T) {
	c := start(t, servertest.Config{})
	plain := c.post("/v1/decode?format=tiff", placedRamp(t)).status(http.StatusOK).body
	for _, name := range []string{"deflate", "zstd"} {
		if file := c.post("/v1/decode?format=tiff&compress="+name, placedRamp(t)).status(http.StatusOK).body; len(file) > len(plain)/10 {
			t.Errorf("%s leaves %d bytes of %d", name, len(file), len(plain))
		}
	}
	c.post("/v1/decode?compress=zstd", placedRamp(t)).refused(http.StatusBadRequest, "invalid_request", "format=tiff")
}

// fields are polygons of 16 vertices and 60 pixels across, strewn over a square image.
func fields(count, side int) []byte {
	r, features := rand.New(rand.NewPCG(1, 5)), make([]string, count)
	for i := range features {
		x, y := 30+r.Float64()*float64(side-60), 30+r.Float64()*float64(side-60)
		ring := make([][2]float64, 17)
		for k := range ring {
			sin, cos := math.Sincos(math.Pi * float64(k%16) / 8)
			ring[k] = [2]float64{x + 30*cos, y + 30*sin}
		}
		coordinates, _ := json.Marshal(ring)
		features[i] = fmt.Sprintf(`{"type":"Feature","id":%d,"properties":{"crop":"rye"},"geometry":{"type":"Polygon","coordinates":[%s]}}`, i, coordinates)
	}
	return []byte(`{"type":"FeatureCollection","features":[` + strings.Join(features, ",\n") + "]}")
}

// BenchmarkFields uses a blank image, which has no code-blocks to decode, so that it mostly measures what zones cost the host.
func BenchmarkFields(b *testing.B) {
	const side = 10980 // a Sentinel-2 scene
	url := servertest.Start(b, servertest.Config{Backend: "cpu"})
	send := func(method, path string, body []byte) []byte {
		request, err := http.NewRequestWithContext(b.Context(), method, url+path, bytes.NewReader(body))
		must(b, err)
		response, err := http.DefaultClient.Do(request)
		must(b, err)
		answer, err := io.ReadAll(response.Body)
		must(b, errors.Join(err, response.Body.Close()))
		return answer
	}
	var stored, ended struct {
		ID   string
		Done int
	}
	must(b, json.Unmarshal(send("POST", "/v1/images", fixture.Blank(side, side, 1, 5)), &stored))
	body := fmt.Appendf(nil, `{"kind":"stats","inputs":[{"image":%q}],"options":{"zones":%s}}`, stored.ID, fields(10_000, side))
	for b.Loop() {
		must(b, json.Unmarshal(send("POST", "/v1/jobs", body), &ended))
		answer := send("GET", "/v1/jobs/"+ended.ID+"?wait=60s", nil)
		if json.Unmarshal(answer, &ended) != nil || ended.Done != 1 {
			b.Fatal(string(answer))
		}
		send("GET", "/v1/jobs/"+ended.ID+"/items", nil)
	}
}
