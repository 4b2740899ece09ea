package api_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"image"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func TestStatsJob(t *testing.T) {
	c := start(t, servertest.Config{})
	rgb, original := c.upload(fixture.HTLossless), fixture.Original(t, fixture.HTLossless).Bands
	j := c.finish(c.submit("stats", object{"region": []int{0, 0, 97, 20}, "bands": "2"},
		object{"image": rgb},
		object{"image": "unknown\x00"},
		object{"image": rgb, "region": "0,20,97,100"},
		object{"image": rgb, "bands": []int{9}},
		object{"image": rgb, "region": nil, "bands": 3},
	), "succeeded", 3, 2)
	items := c.items(j)
	items[0].Result.Bands[0].matches(t, "b2", fixture.Crop(original[1], image.Rect(0, 0, 97, 20)))
	equal(t, "the result's job", items[0].Result.Job, j.ID)
	equal(t, "item 1", items[1].State+" "+items[1].Error.Code, "failed not_found")
	equal(t, "item 3", items[3].State+" "+items[3].Error.Code, "failed invalid_request")
	// The two regions make up the picture.
	equal(t, "pooled bands", len(j.Pooled.Bands), 2)
	j.Pooled.Bands[0].matches(t, "b2", original[1])
	j.Pooled.Bands[1].matches(t, "b3", original[2])
	c.get("/v1/jobs/"+j.ID+"/items/0/pixels").refused(404, "not_found", "decode")

	empty := c.finish(c.submit("stats", nil), "succeeded", 0, 0)
	equal(t, "no items", string(c.get("/v1/jobs/"+empty.ID+"/items").body), `{"items":[],"next":null}`+"\n")
	failed := c.finish(c.submit("stats", nil, object{"image": "a"}, object{"image": "b"}), "failed", 0, 2)
	first := as[page](c.get("/v1/jobs?limit=2"), http.StatusOK)
	rest := as[page](c.get("/v1/jobs?limit=2&cursor="+first.Next), http.StatusOK)
	equal(t, "the list", fmt.Sprint(first.Jobs[0].ID, first.Jobs[1].ID, rest.Jobs[0].ID, rest.Next), failed.ID+empty.ID+j.ID)
}

func TestAJobOfManyChunksInEveryFormat(t *testing.T) {
	c := start(t, servertest.Config{})
	const n, name = 1100, `=cmd("a,b")`
	id := as[storedImage](c.post("/v1/images?name="+url.QueryEscape(name), fixture.Read(t, fixture.Checkerboard)), http.StatusCreated).ID
	j := c.finish(c.submit("stats", nil, append(slices.Repeat([]object{{"image": id}}, n), object{"image": "@x"})...), "succeeded", n, 1)
	equal(t, "pooled", j.Pooled.Bands[0], band{Name: "b1", Count: n * 4096, Sum: n * 2048 * 120001, Min: 60000, Max: 60001, Mean: 60000.5, Var: 0.25, Std: 0.5})

	path := "/v1/jobs/" + j.ID + "/items"
	first := as[page](c.get(path), http.StatusOK)
	last := as[page](c.get(path+"?cursor="+first.Next), http.StatusOK)
	paged, lines := append(first.Items, last.Items...), slices.Collect(bytes.Lines(c.get(path+"?format=ndjson").body))
	rows, err := csv.NewReader(bytes.NewReader(c.get(path + "?format=csv").body)).ReadAll()
	must(t, err)
	if len(paged) != n+1 || last.Next != "" || len(lines) != n+1 || len(rows) != n+2 {
		t.Fatalf("%d items in pages, %d lines, %d rows", len(paged), len(lines), len(rows))
	}
	for i := range n {
		var streamed item
		must(t, json.Unmarshal(lines[i], &streamed))
		if paged[i].Index != i || streamed.Index != i || streamed.Result.Bands[0] != paged[0].Result.Bands[0] {
			t.Fatalf("item %d: %+v and %+v", i, paged[i], streamed)
		}
	}
	equal(t, "the header", strings.Join(rows[0], " "), "index image name state band count sum mean min max var std masked_pixels valid_percent error detail backend warnings sensing_time")
	equal(t, "a row", strings.Join(rows[1], "|"), "0|"+id+"|'"+name+"|succeeded|b1|4096|245762048|60000.5|60000|60001|0.25|0.5|0|100|||cpu||")
	equal(t, "the failed row", strings.Join(rows[n+1][:15], "|"), "1100|'@x||failed|||||||||||not_found")
}

func TestDecodeJob(t *testing.T) {
	c := start(t, servertest.Config{})
	id, original := c.upload(fixture.HTTiled), fixture.Original(t, fixture.HTTiled).Bands[0]
	j := c.finish(c.submit("decode", object{"format": "raw"},
		object{"image": id}, object{"image": id, "format": "jpeg"}, object{"image": id, "format": "png", "window": []float64{0, 4095}},
	), "succeeded", 2, 1)
	items := "/v1/jobs/" + j.ID + "/items/"
	r := c.get(items + "0/pixels").status(http.StatusOK)
	if !bytes.Equal(r.body, original.Data) || r.Header.Get("Subband-Shape") != "75,100" || r.Header.Get("Subband-Job") != j.ID {
		t.Errorf("item 0 has %d bytes and %v", len(r.body), r.Header)
	}
	c.get(items+"1/pixels").refused(400, "invalid_request", "window")
	if !bytes.Equal(c.get(items+"2/pixels").body, c.get("/v1/images/"+id+"/pixels?format=png&window=0,4095").body) {
		t.Error("the kept PNG differs from a fresh one")
	}
	for _, index := range []string{"3", "-1", "x"} {
		c.get(items+index+"/pixels").refused(404, "not_found")
	}
}

func TestPendingItems(t *testing.T) {
	c := start(t, servertest.Config{})
	// The queue takes up no job that is scheduled for tomorrow.
	postgrestest.Exec(t, c.DatabaseURL, `
		CREATE FUNCTION later() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.scheduled_at = now() + interval ''1 day''; RETURN NEW; END';
		CREATE TRIGGER later BEFORE INSERT ON river_job FOR EACH ROW EXECUTE FUNCTION later()`)
	kept, doomed := c.upload(fixture.Checkerboard), c.upload(fixture.HTTiled)
	cancelled := c.submit("decode", nil, object{"image": kept})
	orphaned := c.submit("stats", nil, object{"image": doomed}, object{"image": kept})
	equal(t, "after a short wait", as[job](c.get("/v1/jobs/"+cancelled.ID+"?wait=10ms"), http.StatusOK).State, "queued")
	c.get("/v1/jobs/"+cancelled.ID+"/items/0/pixels").refused(404, "not_found", "queued")

	equal(t, "state", as[job](c.post("/v1/jobs/"+cancelled.ID+"/cancel", nil), http.StatusOK).State, "cancelled")
	c.send("DELETE /v1/images/"+doomed, nil).status(http.StatusNoContent)
	postgrestest.Exec(t, c.DatabaseURL, "UPDATE river_job SET scheduled_at = now()")

	equal(t, "the deleted image's item", c.items(c.finish(orphaned, "succeeded", 1, 1))[0].Error.Code, "not_found")
	equal(t, "the cancelled item", c.items(c.finish(cancelled, "cancelled", 0, 0))[0].State, "cancelled")
	equal(t, "a finished job, cancelled", as[job](c.post("/v1/jobs/"+orphaned.ID+"/cancel", nil), http.StatusOK).State, "succeeded")
}

func TestIdempotencyKeyAndSpellings(t *testing.T) {
	c := start(t, servertest.Config{})
	body := `{"kind": "stats",` + "\n" + `"inputs": [{"image": "` + c.upload(fixture.Checkerboard) + `", "reduce": 1}]}`
	first := as[job](c.post("/v1/jobs", []byte(body), "Idempotency-Key", "k\xff"), http.StatusAccepted)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body)
	must(t, err)
	for _, same := range []string{body, "\uFEFF" + strings.ReplaceAll(body, "\n", "\r\n"), utf16, strings.Replace(body, ": 1}", ": 1.0}", 1)} {
		equal(t, "the job", as[job](c.post("/v1/jobs", []byte(same), "Idempotency-Key", "k\xff"), http.StatusAccepted).ID, first.ID)
	}
	c.post("/v1/jobs", []byte(strings.Replace(body, ": 1}", ": 0}", 1)), "Idempotency-Key", "k\xff").refused(400, "invalid_request", first.ID)
	equal(t, "jobs", len(as[page](c.get("/v1/jobs"), http.StatusOK).Jobs), 1)
	equal(t, "pooled count", c.finish(first, "succeeded", 1, 0).Pooled.Bands[0].Count, 32*32)
}

func TestBadJobs(t *testing.T) {
	c := start(t, servertest.Config{})
	for body, phrase := range map[string]string{
		``:                               "not JSON",
		"{\n\"kind\": 'stats'}":          "line 2",
		`[]`:                             "object",
		`null`:                           "object",
		`{"kind": "sum", "inputs": []}`:  "stats, decode, validate",
		`{"kind": "validate"}`:           "inputs must be a list",
		`{"kind": "stats"}`:              "inputs must be a list",
		`{"kind": "stats", "input": []}`: `did you mean "inputs"`,
		`{"kind": "stats", "inputs": [], "reduce": 1}`:                             `put it in "options"`,
		`{"kind": "stats", "inputs": [], "options": 1}`:                            "must be an object",
		`{"kind": "stats", "inputs": [], "options": {"reduse": 1}}`:                `did you mean "reduce"`,
		`{"kind": "stats", "inputs": [], "options": {"bins": 0}}`:                  "from 1",
		`{"kind": "stats", "inputs": [], "options": {"store": false}}`:             "does not apply",
		`{"kind": "stats", "inputs": ["a"]}`:                                       "inputs[0]",
		`{"kind": "stats", "inputs": [{"image": 7}]}`:                              `"image"`,
		`{"kind": "stats", "inputs": [{"images": {}}]}`:                            "one image or more",
		`{"kind": "stats", "inputs": [{"image": "a"}, {"image": "a", "band": 1}]}`: `inputs[1]: unknown option "band": did you mean "bands"`,
		`{"kind": "stats", "inputs": [{"image": "a", "bands": [0]}]}`:              "from 1",
		`{"kind": "stats", "inputs": [{"image": "a", "reduce": -1}]}`:              "0 or more",
		`{"kind": "stats", "inputs": [], "options": {"region": [0, 0, 0, 5]}}`:     "empty",
		`{"kind": "stats", "inputs": [{"image": "a", "bands": []}]}`:               "from 1",
	} {
		c.post("/v1/jobs", []byte(body)).refused(400, "invalid_request", phrase)
	}
	c.wantEmpty()
}
