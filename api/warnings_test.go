package api_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

type pooledWarnings struct {
	Pooled struct {
		Warnings []struct {
			Code  string
			Count int
		}
	}
}

func TestWarningsReachEveryOutputOfAJob(t *testing.T) {
	c := start(t, servertest.Config{})
	withoutEOC := func(name string) string {
		file := fixture.Read(t, name)
		return as[storedImage](c.post("/v1/images", file[:len(file)-2]), http.StatusCreated).ID
	}
	warnings := func(job string) string {
		return fmt.Sprint(as[pooledWarnings](c.get("/v1/jobs/"+job), http.StatusOK).Pooled.Warnings)
	}
	gray, quirkyGray, quirkyRGB := c.upload(fixture.Checkerboard), withoutEOC(fixture.Checkerboard), withoutEOC(fixture.HTLossless)

	j := c.finish(c.submit("stats", nil, object{"image": gray}, object{"image": quirkyGray, "rescale": true}, object{"image": quirkyRGB}), "succeeded", 3, 0)
	equal(t, "the pool's warnings", warnings(j.ID), "[{mixed_formats 0} {mixed_bands 0} {missing_eoc 2} {no_rescale 1}]")
	page := string(c.get("/jobs/" + j.ID).body)
	for _, phrase := range []string{"In 2 items:", "unsigned 16-bit samples in 2, unsigned 8-bit samples in 1 of the items"} {
		if !strings.Contains(page, phrase) {
			t.Errorf("the job's page lacks %q", phrase)
		}
	}
	rows, err := csv.NewReader(bytes.NewReader(c.get("/v1/jobs/" + j.ID + "/items?format=csv").body)).ReadAll()
	must(t, err)
	var cells []string
	for _, row := range rows[1:4] {
		cells = append(cells, row[slices.Index(rows[0], "warnings")])
	}
	equal(t, "the column of warnings", strings.Join(cells, "|"), "|missing_eoc no_rescale|missing_eoc")

	c.send("DELETE /v1/images/"+quirkyRGB, nil).status(http.StatusNoContent)
	equal(t, "the warnings without the deleted image", warnings(j.ID), "[{missing_eoc 1} {no_rescale 1}]")

	single := as[struct{ Job string }](c.get("/v1/images/"+quirkyGray+"/stats"), http.StatusOK)
	equal(t, "the warnings of a request's own job", warnings(single.Job), "[{missing_eoc 1}]")
}
