package api_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

type verdict struct {
	Job        *string
	Validation struct {
		Valid      bool
		SHA256     string
		Departures []struct{ Code, Detail string }
	}
}

// outputs unpacks a job's tar.
func (c client) outputs(id string) (names []string, files [][]byte) {
	archive := tar.NewReader(bytes.NewReader(c.get("/v1/jobs/" + id + "/outputs").status(http.StatusOK).body))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return names, files
		}
		must(c.t, err)
		data, err := io.ReadAll(archive)
		must(c.t, err)
		names, files = append(names, header.Name), append(files, data)
	}
}

func TestTranscodeAFile(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.Read(t, fixture.ClassicLayers)
	c.post("/v1/transcode", file[:len(file)/2]).refused(422, "truncated")
	c.post("/v1/transcode?partial=true", file[:len(file)/2]).refused(422, "truncated")
	c.wantEmpty()

	r := c.post("/v1/transcode", file).status(http.StatusOK)
	before, after := as[verdict](c.post("/v1/validate?backend=cpu", file), http.StatusOK), as[verdict](c.post("/v1/validate?backend=cpu", r.body), http.StatusOK)
	for name, want := range map[string]string{
		"Content-Type": "image/jphc", "Subband-Backend": "cpu", "Subband-Source-Layers": "3",
		"Subband-Source-Sha256": before.Validation.SHA256, "Subband-Output-Sha256": after.Validation.SHA256,
		"Subband-Source-Bytes": strconv.Itoa(len(file)), "Subband-Output-Bytes": strconv.Itoa(len(r.body)), "Content-Length": strconv.Itoa(len(r.body)),
	} {
		equal(t, name, r.Header.Get(name), want)
	}
	if !after.Validation.Valid || before.Validation.SHA256 != after.Validation.SHA256 || !strings.Contains(r.Header.Get("Subband-Warnings"), "layers_merged") {
		t.Errorf("%+v, with the warnings %s", after, r.Header.Get("Subband-Warnings"))
	}
	if names, files := c.outputs(r.Header.Get("Subband-Job")); len(names) != 1 || !bytes.Equal(files[0], r.body) {
		t.Errorf("the kept job has %q", names)
	}
	equal(t, "boxed", c.post("/v1/transcode?container=jph&store=false", file).Header.Get("Content-Type"), "image/jph")
	equal(t, "pixels", c.post("/v1/decode?format=jph&store=false", file).Header.Get("Content-Type"), "image/jph")
}

func TestAJobsOutputsComeAsOneTar(t *testing.T) {
	c := start(t, servertest.Config{})
	boxed, bare := c.upload(fixture.ClassicLossless), c.upload(fixture.ClassicLayers)
	cut := as[storedImage](c.post("/v1/images?partial=true", fixture.Read(t, fixture.ClassicLossless)[:3000]), http.StatusCreated).ID
	j := c.finish(c.submit("transcode", nil,
		object{"image": boxed, "name": "box 1/a.jp2"}, object{"image": cut}, object{"image": bare}, object{"image": boxed, "name": "Box 1/A.JP2"},
		object{"image": boxed, "name": "/../../etc/b.jp2"}, object{"image": bare, "name": "2.j2c/c.j2k"}), "succeeded", 5, 1)
	names, files := c.outputs(j.ID)
	equal(t, "names", strings.Join(names, ", "), "box 1/a.jph, 2.j2c, Box 1/A-3.jph, etc/b.jph, 2.j2c-5/c.j2c")
	equal(t, "left out", c.get("/v1/jobs/"+j.ID+"/outputs").Header.Get("Subband-Left-Out"), "1")
	equal(t, "an item's own output", string(c.get("/v1/jobs/"+j.ID+"/items/2/pixels").status(http.StatusOK).body), string(files[1]))
	hash := as[verdict](c.post("/v1/validate", files[0]), http.StatusOK).Validation.SHA256
	if rows := string(c.get("/v1/jobs/" + j.ID + "/items?format=csv").body); !strings.Contains(rows, ",1,"+hash+","+hash) {
		t.Errorf("the CSV lacks the proof:\n%s", rows)
	}
	if page := string(c.get("/jobs/" + j.ID).status(http.StatusOK).body); !strings.Contains(page, "/items/2/pixels") {
		t.Error("the job's page has no link to an output")
	}

	names, _ = c.outputs(c.finish(c.submit("decode", object{"format": "png"}, object{"image": boxed, "name": "a.jp2"}), "succeeded", 1, 0).ID)
	equal(t, "a decode job's", strings.Join(names, ", "), "a.png")
	c.get("/v1/jobs/"+c.finish(c.submit("stats", nil, object{"image": boxed}), "succeeded", 1, 0).ID+"/outputs").refused(404, "not_found", "transcode")
}

func TestEveryFileGetsAVerdict(t *testing.T) {
	c := start(t, servertest.Config{})
	good := fixture.Read(t, fixture.ClassicLossless)
	bad := map[string][]byte{"empty": {}, "text": []byte("404 Not Found"), "head": good[:60], "cut": good[:3000]}
	for name, file := range bad {
		if got := as[verdict](c.post("/v1/validate", file), http.StatusOK); got.Validation.Valid || got.Job != nil {
			t.Errorf("%s: %+v", name, got)
		}
	}
	equal(t, "an archive", as[verdict](c.post("/v1/validate", []byte("PK\x03\x04 and so on")), http.StatusOK).Validation.Valid, false)
	equal(t, "valid", as[verdict](c.post("/v1/validate", good), http.StatusOK).Validation.Valid, true)
	house := as[verdict](c.post("/v1/validate?profile="+url.QueryEscape(`{"layers": 2, "progression": "RPCL", "width": 97}`), good), http.StatusOK).Validation
	if house.Valid || len(house.Departures) != 2 || !strings.Contains(house.Departures[1].Detail, "RPCL") {
		t.Errorf("against a profile: %+v", house)
	}
	c.post("/v1/validate?profile="+url.QueryEscape(`{"layer": 2}`), good).refused(400, "invalid_request", `no field "layer"`)
	c.wantEmpty()

	goodID := c.upload(fixture.ClassicLossless)
	inputs := []object{{"image": goodID}, {"image": goodID, "profile": object{"levels": 9}}, {"image": strings.Repeat("0", 64)}}
	for _, file := range bad {
		id := as[storedImage](c.post("/v1/images?partial=true", file), http.StatusCreated).ID
		c.get("/images/" + id).status(http.StatusOK)
		inputs = append(inputs, object{"image": id})
	}
	c.get("/images").status(http.StatusOK)
	j := c.finish(c.submit("validate", nil, inputs...), "succeeded", 6, 1)
	invalid := func() int { return as[struct{ Invalid int }](c.get("/v1/jobs/"+j.ID), http.StatusOK).Invalid }
	equal(t, "invalid", invalid(), 5)
	first := as[page](c.get("/v1/jobs/"+j.ID+"/items?valid=false&limit=2"), http.StatusOK)
	equal(t, "the first page", [3]int{first.Items[0].Index, first.Items[1].Index, len(first.Items)}, [3]int{1, 3, 2})
	equal(t, "the rest", len(as[page](c.get("/v1/jobs/"+j.ID+"/items?valid=false&cursor="+first.Next), http.StatusOK).Items), 3)
	equal(t, "valid rows", bytes.Count(c.get("/v1/jobs/"+j.ID+"/items?valid=true&format=csv").body, []byte("\n")), 2)

	c.send("DELETE /v1/images/"+goodID, nil).status(http.StatusNoContent)
	equal(t, "invalid after a deletion", invalid(), 4)
	kept := as[verdict](c.post("/v1/validate?store=true", good[:2000]), http.StatusOK)
	equal(t, "a kept verdict", as[struct{ Invalid int }](c.get("/v1/jobs/"+*kept.Job), http.StatusOK).Invalid, 1)
	c.get("/v1/jobs/"+c.submit("stats", nil).ID+"/items?valid=false").refused(400, "invalid_request", "validate")
}
