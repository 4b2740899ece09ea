package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// The slow image would take minutes, and shares a batch with the item before it.
func TestItemsAreRecordedAsTheyFinishAndOutliveACancel(t *testing.T) {
	c := start(t, servertest.Config{})
	quick := object{"image": c.upload(fixture.Checkerboard)}
	slow := object{"image": as[storedImage](c.post("/v1/images", fixture.Blank(1<<16, 1<<18, 2, 5)), http.StatusCreated).ID}
	for _, asked := range []struct {
		kind    string
		options object
		inputs  []object
	}{
		{"stats", nil, []object{quick, slow, quick}},
		{"stats", object{"expression": "b1 / 7", "percentiles": []int{50}}, []object{quick, quick, slow}},
		{"validate", nil, []object{quick, quick, slow}},
	} {
		j := c.submit(asked.kind, asked.options, asked.inputs...)
		for ; j.Done < 2 && j.Failed == 0; time.Sleep(20 * time.Millisecond) {
			j = as[job](c.get("/v1/jobs/"+j.ID), http.StatusOK)
		}
		equal(t, "the state of a job with two items done", j.State, "running")
		c.post("/v1/jobs/"+j.ID+"/cancel", nil).status(http.StatusOK)
		j = c.finish(j, "cancelled", 2, 0)
		if first := c.items(j)[0]; first.State != "succeeded" || first.Result == nil {
			t.Errorf("%s: the first item is %+v", asked.kind, first)
		}
		if asked.kind == "stats" {
			equal(t, "the pooled count", j.Pooled.Bands[0].Count, 2*4096)
		}
	}
}
