package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func TestAListOfJobsLeavesHistogramsOut(t *testing.T) {
	c := start(t, servertest.Config{})
	input := object{"image": c.upload(fixture.HTTiled), "name": `,"histogram":[[1],[2]]`}
	for _, bins := range []int{4, 65536} { // read with the job, and only when asked for
		j := c.finish(c.submit("stats", object{"bins": bins, "percentiles": "50"}, input), "succeeded", 1, 0)
		type pooled struct{ Pooled struct{ Bands []object } }
		whole := as[pooled](c.get("/v1/jobs/"+j.ID), http.StatusOK).Pooled.Bands[0]
		equal(t, "bins", len(whole["histogram"].([]any)[0].([]any)), bins)
		events := c.get("/v1/jobs/" + j.ID + "/events").body
		equal(t, "histograms in the last event", bytes.Count(events, []byte(`"histogram":[[`)), 1)

		listed := as[struct{ Jobs []pooled }](c.get("/v1/jobs?limit=1"), http.StatusOK).Jobs[0].Pooled.Bands[0]
		if delete(whole, "histogram"); !reflect.DeepEqual(listed, whole) {
			t.Errorf("the list has %.300v, and the job %v", fmt.Sprint(listed), whole)
		}
	}
}

func TestLargeItemsComeAPageEach(t *testing.T) {
	c := start(t, servertest.Config{})
	small := object{"image": c.upload(fixture.Checkerboard)}
	large := object{"image": small["image"], "grid": "1,1", "bins": 200, "range": "0,1e5"} // 4096 zones, in over 4 MiB
	items := "/v1/jobs/" + c.finish(c.submit("stats", nil, small, large, small, small), "succeeded", 4, 0).ID + "/items"
	var pages []int
	for cursor := new("0"); cursor != nil; {
		page := as[struct {
			Items []struct{ Result struct{ Zones []any } }
			Next  *string
		}](c.get(items+"?cursor="+*cursor), http.StatusOK)
		pages, cursor = append(pages, len(page.Items), len(page.Items[0].Result.Zones)), page.Next
	}
	equal(t, "each page's items, and its first item's zones", fmt.Sprint(pages), "[1 0 1 4096 2 0]")
	equal(t, "lines", bytes.Count(c.get(items+"?format=ndjson").body, []byte("\n")), 4)
	equal(t, "rows", bytes.Count(c.get(items+"?format=csv").body, []byte("\n")), 1+3+4096)
	c.awaitMetric(`subband_memory_claimed_bytes{pool="small"} 0` + "\n")
}

func TestAHugeValueIsRefusedWithoutBeingParsed(t *testing.T) {
	c := start(t, servertest.Config{})
	bands := func(count int) []byte {
		return []byte(`{"kind": "stats", "inputs": [], "options": {"bands": [1` + strings.Repeat(",1", count) + `]}}`)
	}
	c.post("/v1/jobs", bands(1<<20)).refused(400, "invalid_request", "the limit is 1048576")
	c.post("/v1/jobs", bands(35<<20)).refused(413, "too_large", "at byte 4")
	var members []string
	for i := range 1000 {
		members = append(members, fmt.Sprintf(`"x%d": 1`, i))
	}
	c.post("/v1/jobs", []byte(`{"kind": "stats", "inputs": [{`+strings.Join(members, ",")+`}]}`)).refused(400, "invalid_request", "more members")
	c.post("/v1/jobs", []byte("{\"kind\": \"stats\",\n\"inputs\": [{},\n\n{\"a\" 1}]}")).refused(400, "invalid_request", "line 4, byte 40")
}

// paddedZones are one zone of the first width pixels of a row, in so much text.
func paddedZones(width, bytes int) string {
	return fmt.Sprintf(`[{"type": "Feature", "properties": {"note": %q}, "geometry": {"type": "Polygon", "coordinates": [[[0,0],[%[2]d,0],[%[2]d,1],[0,1],[0,0]]]}}]`,
		strings.Repeat("x", bytes), width)
}

func TestZonesClaimMemoryUntilTheyAreAnswered(t *testing.T) {
	c := startAdjusted(t, func(c *server.Config) { c.Memory.Results = 16 << 20 }) // Each pool of zones has 512 KiB.
	id, zones := c.upload(fixture.Checkerboard), paddedZones(2, 100<<10)
	finished := c.finish(c.submit("stats", object{}, object{"image": id, "zones": json.RawMessage(zones)}), "succeeded", 1, 0)
	db, err := pgx.Connect(t.Context(), c.DatabaseURL)
	must(t, err)
	defer func() { must(t, db.Close(t.Context())) }()
	_, err = db.Exec(t.Context(), "BEGIN; LOCK images IN EXCLUSIVE MODE") // No answer can be recorded.
	must(t, err)

	j := c.submit("stats", object{"zones": json.RawMessage(zones)}, object{"image": id})
	answered := make(chan reply, 1)
	go func() {
		defer close(answered)
		answered <- c.postForm("/v1/stats", part{"zones", "z.json", []byte(zones)}, part{"file", "a", fixture.Read(t, fixture.HTTiled)})
	}()
	awaitClaims := func(bytes int) {
		for _, pool := range []string{"zones", "job_zones"} {
			c.awaitMetric(fmt.Sprintf("subband_memory_claimed_bytes{pool=%q} %d\n", pool, bytes))
		}
	}
	awaitClaims(512 << 10)
	table := make(chan reply, 1)
	go func() {
		defer close(table)
		table <- c.get("/v1/jobs/" + finished.ID + "/items?format=csv")
	}()
	select {
	case <-table:
		t.Error("a CSV read its items' zones without waiting for their memory")
	case <-time.After(200 * time.Millisecond):
	}
	_, err = db.Exec(t.Context(), "ROLLBACK")
	must(t, err)
	equal(t, "zones", len(as[struct{ Zones []any }](<-answered, http.StatusOK).Zones), 1)
	c.finish(j, "succeeded", 1, 0)
	equal(t, "the CSV's status", (<-table).StatusCode, http.StatusOK)
	awaitClaims(0)
}

func TestAChunkOfLargeZonesRunsEachItemOnce(t *testing.T) {
	c := start(t, servertest.Config{})
	id := c.upload(fixture.Checkerboard)
	var inputs []object
	for i, bytes := range []int{0, 3 << 20, 0, 3 << 20, 3 << 20} { // three spans
		inputs = append(inputs, object{"image": id, "zones": json.RawMessage(paddedZones(i+1, bytes))})
	}
	j := c.finish(c.submit("stats", object{"expression": "b1/3", "percentiles": "50"}, inputs...), "succeeded", 5, 0)
	pooled := as[struct {
		Pooled struct{ Bands, Warnings []object }
	}](c.get("/v1/jobs/"+j.ID), http.StatusOK).Pooled
	equal(t, "the pool's count and warnings", fmt.Sprint(pooled.Bands[0]["count"], pooled.Warnings), "15 []")
}
