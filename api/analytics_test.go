package api_test

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// These hold what a question adds to a result, whose numbers need not be whole.
type (
	spread struct {
		Name                     string
		Count                    int
		Masked                   int `json:"masked_pixels"`
		Sum, Mean, Min, Max, Var float64
		Low                      float64 `json:"percentile_2"`
		Median                   float64 `json:"percentile_50"`
		Histogram                [2][]float64
	}
	answer struct {
		Image   string
		Images  map[string]string
		Bands   []spread
		Zones   []struct{ Bands []spread }
		Applied json.RawMessage
		Partial bool
		Backend struct{ Kind string }

		Warnings []struct{ Code string }
	}
)

// onEachBackend checks the CPU, and then strictly an adapter.
func (c client) onEachBackend(check func(c client, backend string)) {
	for _, backend := range []string{"cpu", "gpu"} {
		c.t.Run(backend, func(t *testing.T) {
			c := client{c.Config, t, c.base}
			if backend == "gpu" && len(as[struct{ Devices []any }](c.get("/v1/devices"), http.StatusOK).Devices) < 2 {
				fixture.Need(t, "a GPU or a software adapter", errors.New("the server lists only the CPU"))
			}
			check(c, backend)
		})
	}
}

func (c client) table(j job, query string) (rows []map[string]string) {
	cells, err := csv.NewReader(bytes.NewReader(c.get("/v1/jobs/" + j.ID + "/items?format=csv" + query).status(http.StatusOK).body)).ReadAll()
	must(c.t, err)
	for _, line := range cells[1:] {
		row := map[string]string{}
		for i, name := range cells[0] {
			row[name] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func valuesOf(t *testing.T, name string, band int) (values []float64) {
	for _, sample := range fixture.Samples(fixture.Original(t, name).Bands[band]) {
		values = append(values, float64(sample))
	}
	return values
}

func float32s[T float32 | float64](values ...T) (data []byte) {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(v)))
	}
	return data
}

// npyOf makes a float32 array.
func npyOf(height, width int, values []float64) []byte {
	header := fmt.Sprintf("%-117s\n", fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }", height, width))
	return append([]byte("\x93NUMPY\x01\x00\x76\x00"+header), float32s(values...)...)
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-6*max(math.Abs(want), 1)) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func (s spread) describes(t *testing.T, values []float64) {
	t.Helper()
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	equal(t, "count", s.Count, len(values))
	near(t, "mean", s.Mean, sum/float64(len(values)))
	near(t, "min", s.Min, slices.Min(values))
	near(t, "max", s.Max, slices.Max(values))
}

// distributes checks percentiles=2,50 by numpy's linear method, and the histogram by its own edges.
func (s spread) distributes(t *testing.T, values []float64, bins int) {
	t.Helper()
	s.describes(t, values)
	sorted := slices.Sorted(slices.Values(values))
	for fraction, got := range map[float64]float64{0.02: s.Low, 0.5: s.Median} {
		below, part := math.Modf(fraction * float64(len(sorted)-1))
		if want := sorted[int(below)]*(1-part) + sorted[int(below)+1]*part; math.Abs(got-want) > 1e-12*math.Abs(want) {
			t.Errorf("the quantile at %v is %v, want %v", fraction, got, want)
		}
	}
	edges := s.Histogram[1]
	if len(edges) != bins+1 || edges[0] != sorted[0] || edges[bins] != sorted[len(sorted)-1] {
		t.Fatalf("the edges are %v, want %d bins from %v to %v", edges, bins, sorted[0], sorted[len(sorted)-1])
	}
	counts := make([]float64, bins)
	for _, v := range values {
		counts[slices.IndexFunc(edges[1:], func(edge float64) bool { return v < edge || edge == edges[bins] })]++
	}
	equal(t, "the histogram", fmt.Sprint(s.Histogram[0]), fmt.Sprint(counts))
}

func TestQuestions(t *testing.T) {
	c := start(t, servertest.Config{})
	grey, rgb := c.upload(fixture.HTTiled), c.upload(fixture.HTLossless)
	values, red, green := valuesOf(t, fixture.HTTiled, 0), valuesOf(t, fixture.HTLossless, 0), valuesOf(t, fixture.HTLossless, 1)
	c.onEachBackend(func(c client, backend string) {
		t := c.t
		ask := func(image, query string) answer {
			got := as[answer](c.get("/v1/images/"+image+"/stats?backend="+backend+"&"+query), http.StatusOK)
			equal(t, "the backend", got.Backend.Kind, backend)
			return got
		}
		var kept []float64
		for _, v := range values {
			if v != 0 && v <= 3000 {
				kept = append(kept, v*0.5-1000)
			}
		}
		got := ask(grey, "nodata=0&valid=0,3000&scale=0.5&offset=-1000&percentiles=2,50&bins=7")
		got.Bands[0].distributes(t, kept, 7)
		equal(t, "masked", got.Bands[0].Masked, len(values)-len(kept))
		equal(t, "the echo", string(got.Applied), `{"nodata":0,"valid":[0,3000],"scale":0.5,"offset":-1000,"percentiles":[2,50],"method":"linear","bins":7}`)
		if empty := c.get("/v1/images/" + grey + "/stats?valid=5000,6000&backend=" + backend).status(http.StatusOK).body; !bytes.Contains(empty, []byte(`"count":0,"sum":0,"mean":null`)) {
			t.Errorf("with nothing to count: %s", empty)
		}

		cells := ask(grey, "grid=100,50").Zones
		equal(t, "cells", len(cells), 2)
		cells[1].Bands[0].describes(t, values[100*50:])
		zones := c.postForm("/v1/stats?backend="+backend, part{"zones", "z.json", []byte("\uFEFF[[0,0,100,1],\r\n[0,0,100,2]]")}, part{"file", "a", fixture.Read(t, fixture.HTTiled)})
		as[answer](zones, http.StatusOK).Zones[1].Bands[0].describes(t, values[:200])

		var sums, pixels []float64
		for i := range red {
			if pixels = append(pixels, math.NaN()); red[i] > green[i] {
				sums, pixels[i] = append(sums, red[i]+green[i]), red[i]+green[i]
			}
		}
		ask(rgb, "expression=b1%2Bb2&mask=b1>b2").Bands[0].describes(t, sums)
		r := c.get("/v1/images/" + rgb + "/pixels?format=raw&expression=b1%2Bb2&mask=b1>b2&backend=" + backend).status(http.StatusOK)
		decoded := make([]float32, len(pixels))
		must(t, binary.Read(bytes.NewReader(r.body), binary.LittleEndian, decoded))
		equal(t, "the pixels", r.Header.Get("Subband-Dtype")+fmt.Sprint(decoded), "float32"+fmt.Sprint(pixels))
	})
	c.get("/v1/images/"+rgb+"/pixels?expression=b1/2&format=png").refused(400, "invalid_request", "window")
	c.get("/v1/images/"+rgb+"/stats?expression=b1%2Bb7").refused(400, "invalid_request", "b7")

	board := as[answer](c.post("/v1/stats?categorical=true&ddof=1&percentiles=50&method=inverted_cdf", fixture.Read(t, fixture.Checkerboard)), http.StatusOK).Bands[0]
	equal(t, "the checkerboard", fmt.Sprint(board.Histogram, board.Median, board.Var), fmt.Sprint("[[2048 2048] [60000 60001]] 60000 ", 1024.0/4095))
}

func TestSeveralImagesAndAJobsZones(t *testing.T) {
	c := start(t, servertest.Config{})
	store := func(side int, value float64) string {
		return as[storedImage](c.post("/v1/images", npyOf(side, side, slices.Repeat([]float64{value}, side*side))), http.StatusCreated).ID
	}
	red, nir := store(8, 1718), store(4, 2338)
	polygon := json.RawMessage(`{"type": "Feature", "id": "=field", "geometry": {"type": "Polygon", "coordinates": [[[0,0],[4,0],[4,2],[0,2],[0,0]]]}}`)
	var last job
	c.onEachBackend(func(c client, backend string) {
		last = c.finish(c.submit("stats", object{"backend": backend, "expression": "(nir-red)/(nir+red)", "zones": []any{polygon, []int{0, 0, 8, 8}}},
			object{"images": object{"red": object{"image": red, "offset": -1000}, "nir": nir}},
			object{"images": object{"red": red, "nir": "absent"}},
		), "succeeded", 1, 1)
		rows := c.table(last, "")
		equal(c.t, "the rows", len(rows), 3)
		equal(c.t, "the field", fmt.Sprintf("%s %s %.7s", rows[0]["zone_id"], rows[0]["count"], rows[0]["mean"]), "'=field 8 0.53010")
		equal(c.t, "the rest", rows[1]["count"]+" "+rows[2]["error"], "64 not_found")
	})
	decode := c.finish(c.submit("decode", object{"format": "raw", "region": "6,7,2,1", "expression": "nir-red"},
		object{"images": json.RawMessage(fmt.Sprintf(`{"nir": %q, "red": %q}`, nir, red))}), "succeeded", 1, 0)
	equal(t, "pixels past the coarse image's size", string(c.get("/v1/jobs/"+decode.ID+"/items/0/pixels").body), string(float32s[float32](620, 620)))

	// A result goes with either of its images.
	c.send("DELETE /v1/images/"+red, nil).status(http.StatusNoContent)
	c.finish(last, "succeeded", 0, 2)
}

func TestAHeaderlessArrayRemembersItsType(t *testing.T) {
	c := start(t, servertest.Config{})
	values := []float64{1.5, -2.25, 1e6, 4}
	file := float32s(append(values, math.NaN())...)
	c.post("/v1/images", file).refused(415, "unsupported_format")
	got := as[answer](c.post("/v1/stats?dtype=float32", file), http.StatusOK)
	got.Bands[0].describes(t, values)
	equal(t, "the known file", as[storedImage](c.post("/v1/images?dtype=float32", file), http.StatusOK).Width, 5)
	c.onEachBackend(func(c client, backend string) {
		as[answer](c.get("/v1/images/"+got.Image+"/stats?region=1,0,2,1&backend="+backend), http.StatusOK).Bands[0].describes(c.t, values[1:3])
	})
	j := c.finish(c.submit("decode", object{"format": "raw"}, object{"image": got.Image}), "succeeded", 1, 0)
	equal(t, "the pixels", string(c.get("/v1/jobs/"+j.ID+"/items/0/pixels").body), string(file))
	equal(t, "the row", strings.Join([]string{c.table(j, "")[0]["dtype"], c.table(j, "")[0]["shape"]}, " "), "float32 1x5")
}

func TestACutFileNeedsPartialEachTime(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.Read(t, fixture.HTTiled)
	cut := file[:len(file)*2/3]
	c.post("/v1/stats", cut).refused(422, "truncated", "partial=true")
	got := as[answer](c.post("/v1/stats?partial=true&region=0,0,37,1", cut), http.StatusOK)
	got.Bands[0].describes(t, valuesOf(t, fixture.HTTiled, 0)[:37])
	if !got.Partial || got.Warnings[0].Code != "partial" || as[answer](c.post("/v1/stats?partial=true", file), http.StatusOK).Partial {
		t.Errorf("only the cut file should be marked: %+v", got)
	}
	c.get("/v1/images/"+got.Image+"/pixels").refused(422, "truncated", "partial=true")
	j := c.finish(c.submit("stats", nil, object{"image": got.Image}, object{"image": got.Image, "partial": true}), "succeeded", 1, 1)
	equal(t, "the first item", c.items(j)[0].Error.Code, "truncated")
}
