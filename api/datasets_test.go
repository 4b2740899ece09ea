package api_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

type pool struct {
	Bands    []spread
	Items    int
	LeftOut  int `json:"left_out"`
	Complete bool
	Warnings []struct{ Code string }
}

func (c client) pooled(j job, items, leftOut int) spread {
	c.t.Helper()
	p := as[struct{ Pooled pool }](c.get("/v1/jobs/"+j.ID+"?wait=60s"), http.StatusOK).Pooled
	unexpected := slices.ContainsFunc(p.Warnings, func(w struct{ Code string }) bool { return w.Code != "mixed_formats" })
	if p.Items != items || p.LeftOut != leftOut || !p.Complete || unexpected || len(p.Bands) != 1 {
		c.t.Fatalf("pooled %+v, want one band of %d items, with %d left out", p, items, leftOut)
	}
	return p.Bands[0]
}

func TestPooledDistributions(t *testing.T) {
	c := start(t, servertest.Config{})
	grey, board := c.upload(fixture.HTTiled), c.upload(fixture.Checkerboard)
	random, floats := rand.New(rand.NewPCG(1, 2)), make([]float64, 300*20)
	for i := range floats {
		floats[i] = float64(float32(random.NormFloat64() * 1e3))
	}
	first := as[storedImage](c.post("/v1/images", npyOf(290, 20, floats[:290*20])), http.StatusCreated).ID
	second := as[storedImage](c.post("/v1/images", npyOf(10, 20, floats[290*20:])), http.StatusCreated).ID
	rows := []object{{"image": second}, {"image": "absent"}} // These fill two chunks.
	for y := range 290 {
		rows = append(rows, object{"image": first, "region": []int{0, y, 20, 1}})
	}
	var wide job
	c.onEachBackend(func(c client, backend string) {
		asked := object{"backend": backend, "percentiles": []int{2, 50}, "bins": 9}
		narrow := c.submit("stats", asked, object{"image": grey}, object{"image": "absent"}, object{"image": board})
		c.pooled(narrow, 2, 1).distributes(c.t, slices.Concat(valuesOf(t, fixture.HTTiled, 0), valuesOf(t, fixture.Checkerboard, 0)), 9)
		row := c.table(narrow, "")[2]
		equal(c.t, "the row", row["percentile_50"]+" "+row["histogram"][:8], "60000.5 [[2048,0")

		if backend == "gpu" { // A software adapter takes long over each item.
			rows = append(rows[:2], object{"image": first})
		}
		wide = c.submit("stats", asked, rows...)
		c.pooled(wide, len(rows)-1, 1).distributes(c.t, floats, 9)
	})
	c.send("DELETE /v1/images/"+second, nil).status(http.StatusNoContent)
	c.pooled(wide, len(rows)-2, 2).distributes(t, floats[:290*20], 9)
}

func TestEventsEndWithTheFinalJob(t *testing.T) {
	c := start(t, servertest.Config{})
	const n = 600
	j := c.submit("stats", nil, slices.Repeat([]object{{"image": c.upload(fixture.Checkerboard)}}, n)...)
	r := c.get("/v1/jobs/" + j.ID + "/events").status(http.StatusOK)
	equal(t, "the type", r.Header.Get("Content-Type"), "text/event-stream")
	var last job
	for event := range strings.SplitSeq(strings.TrimSpace(string(r.body)), "\n\n") {
		before := last.Done
		if data, isData := strings.CutPrefix(event, "data: "); isData && (json.Unmarshal([]byte(data), &last) != nil || last.Done < before) {
			t.Fatalf("after %d items came %s", before, event)
		}
	}
	equal(t, "the last event", fmt.Sprint(last.State, last.Done, last.Pooled.Bands[0].Count), fmt.Sprint("succeeded", n, n*4096))
	c.get("/v1/jobs/unknown/events").refused(404, "not_found")
}

func TestFilters(t *testing.T) {
	c := start(t, servertest.Config{})
	good, bad := object{"image": as[storedImage](c.post("/v1/images?name=Tile+B04", fixture.Read(t, fixture.Checkerboard)), http.StatusCreated).ID}, object{"image": "absent"}
	c.upload(fixture.HTTiled)
	mixed := c.finish(c.submit("stats", nil, good, bad, good, bad, good, bad), "succeeded", 3, 3)
	failed := c.finish(c.submit("decode", nil, bad), "failed", 0, 1)
	for query, want := range map[string]string{"state=failed": failed.ID, "kind=stats": mixed.ID, "kind=stats&state=failed": ""} {
		ids := ""
		for _, j := range as[page](c.get("/v1/jobs?"+query), http.StatusOK).Jobs {
			ids += j.ID
		}
		equal(t, query, ids, want)
	}
	items := "/v1/jobs/" + mixed.ID + "/items?state=failed"
	first := as[page](c.get(items+"&limit=2"), http.StatusOK)
	rest := as[page](c.get(items+"&limit=2&cursor="+first.Next), http.StatusOK)
	equal(t, "the failed items", fmt.Sprint(first.Items[0].Index, first.Items[1].Index, rest.Items[0].Index, len(rest.Items), rest.Next), "1 3 5 1")
	equal(t, "their lines", bytes.Count(c.get(items+"&format=ndjson").body, []byte("\n")), 3)
	equal(t, "the second good row", c.table(mixed, "&state=succeeded")[1]["index"], "2")
	equal(t, "the search", outline(as[page](c.get("/v1/images?q=b04+tile"), http.StatusOK).Images), "Tile B04")
	c.get("/v1/jobs?state=done").refused(400, "invalid_request", "succeeded")
}

func TestValidateJob(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.Read(t, fixture.HTTiled)
	// The last tile's first packet now claims more bytes than the tile has.
	damaged := slices.Clone(file)
	copy(damaged[bytes.LastIndex(file, []byte{0xFF, 0x93})+2:], bytes.Repeat([]byte{0xFE}, 8))
	c.post("/v1/images", damaged).refused(422, "malformed", "partial=true")
	inputs := []object{{"image": c.upload(fixture.HTLossless)}, {"image": c.upload(fixture.ClassicLossless)}, {"image": "absent"}}
	for _, flawed := range [][]byte{damaged, file[:len(file)-200]} {
		inputs = append(inputs, object{"image": as[storedImage](c.post("/v1/images?partial=true", flawed), http.StatusCreated).ID})
	}
	c.onEachBackend(func(c client, backend string) {
		j := c.finish(c.submit("validate", object{"backend": backend}, inputs...), "succeeded", 4, 1)
		rows := c.table(j, "")
		// One picture from two coders has one hash.
		if hash := rows[0]["sha256"]; len(hash) != 2*sha256.Size || rows[1]["sha256"] != hash || rows[3]["sha256"] != "" {
			c.t.Errorf("the hashes are %q, %q and %q", hash, rows[1]["sha256"], rows[3]["sha256"])
		}
		for i, want := range []string{"true ht 0", "true classic 0", "  ", "false ht 1", "false ht 1"} {
			equal(c.t, fmt.Sprint("row ", i), rows[i]["valid"]+" "+rows[i]["coder"]+" "+rows[i]["damaged_tiles"], want)
		}
		equal(c.t, "the backend", c.items(j)[0].Result.Backend.Kind, backend)
	})
	c.post("/v1/jobs", []byte(`{"kind": "validate", "inputs": [], "options": {"reduce": 1}}`)).refused(400, "invalid_request", "does not apply")
}
