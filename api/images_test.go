package api_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func TestImages(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.Read(t, fixture.HTTiled)
	want := storedImage{ID: fmt.Sprintf("%x", sha256.Sum256(file)), Name: "scän.jph", Container: "jph", Coder: "ht",
		Bytes: len(file), Width: 100, Height: 75, Frames: 1}
	r := c.post("/v1/images?name="+url.QueryEscape(want.Name), file)
	equal(t, "the new image", as[storedImage](r, http.StatusCreated), want)
	equal(t, "the known image", as[storedImage](c.post("/v1/images", file), http.StatusOK), want)
	equal(t, "the image at Location", as[storedImage](c.get(r.Header.Get("Location")), http.StatusOK), want)
	equal(t, "the image by its id in capitals", as[storedImage](c.get("/v1/images/"+strings.ToUpper(want.ID)), http.StatusOK), want)

	c.post("/v1/stats?name=a%00b%FF'--", file).status(http.StatusOK)
	equal(t, "a name that Postgres cannot hold", as[storedImage](c.get("/v1/images/"+want.ID), http.StatusOK).Name, "a\uFFFDb\uFFFD'--")
	for _, id := range []string{"x", "%00", "%FF", strings.Repeat("0", 64)} {
		for _, line := range []string{"GET /v1/images/ID", "DELETE /v1/images/ID", "GET /v1/images/ID/stats", "GET /v1/images/ID/pixels",
			"GET /v1/jobs/ID", "GET /v1/jobs/ID/items", "POST /v1/jobs/ID/cancel"} {
			c.send(strings.Replace(line, "ID", id, 1), nil).refused(404, "not_found")
		}
	}
}

func TestSeveralFilesAndPaging(t *testing.T) {
	c := start(t, servertest.Config{})
	first := fixture.Read(t, fixture.HTLossless)
	entries := as[page](c.postForm("/v1/images",
		part{"file", "a", first}, part{"file", "notes.txt", []byte("some text")}, part{"file", "cut", first[:len(first)/2]},
		part{"file", "b", fixture.Read(t, fixture.HTLossy)}, part{"file", "c", fixture.Read(t, fixture.Saturated)},
		part{"file", "again", first}), http.StatusCreated).Images
	var outcomes, stored, listed []string
	for _, entry := range entries {
		if outcomes = append(outcomes, entry.Name); entry.Error != nil {
			outcomes = append(outcomes, entry.Error.Code)
		} else {
			stored = append(stored, entry.ID)
		}
	}
	equal(t, "entries", strings.Join(outcomes, " "), "a notes.txt unsupported_format cut truncated b c again")
	equal(t, "blobs", len(c.blobs()), 3)

	for path := "/v1/images?limit=2"; path != ""; {
		p := as[page](c.get(path), http.StatusOK)
		for _, image := range p.Images {
			listed = append(listed, image.ID)
		}
		if path = ""; p.Next != "" {
			path = "/v1/images?limit=2&cursor=" + p.Next
		}
	}
	if slices.Sort(listed); !slices.Equal(listed, slices.Sorted(slices.Values(stored[:3]))) {
		t.Errorf("listed %v, stored %v", listed, stored)
	}
	c.get("/v1/images?cursor=x").refused(400, "invalid_request", "next")
	c.get("/v1/jobs?cursor=1").refused(400, "invalid_request", "next")
}

func TestDelete(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.Read(t, fixture.Checkerboard)
	asked := as[result](c.post("/v1/stats", file), http.StatusOK)
	decode := c.finish(c.submit("decode", nil, object{"image": asked.Image}), "succeeded", 1, 0)
	equal(t, "blobs before", len(c.blobs()), 2)

	c.send("DELETE /v1/images/"+asked.Image, nil).status(http.StatusNoContent)
	equal(t, "blobs after", len(c.blobs()), 0)
	c.get("/v1/images/"+asked.Image).refused(404, "not_found")
	c.get("/v1/jobs/"+decode.ID+"/items/0/pixels").refused(404, "not_found", "deleted")
	emptied := as[job](c.get("/v1/jobs/"+asked.Job), http.StatusOK)
	if left := c.items(emptied)[0]; left.Result != nil || left.Error.Code != "not_found" || len(emptied.Pooled.Bands) > 0 {
		t.Errorf("results remain: %+v, %+v", left, emptied)
	}
	equal(t, "the cache", as[result](c.post("/v1/stats", file), http.StatusOK).Backend.Cache, "miss")
}
