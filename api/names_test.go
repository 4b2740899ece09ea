package api_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

type namedImage struct {
	ID, Name  string
	Names     []string
	MoreNames bool `json:"more_names"`
}

func (c client) uploadAs(name string, file []byte) string {
	c.t.Helper()
	r := c.post("/v1/images?name="+url.QueryEscape(name), file)
	return as[storedImage](r, min(r.StatusCode, http.StatusCreated)).ID
}

func (c client) search(words string) (ids string) {
	c.t.Helper()
	for _, image := range as[page](c.get("/v1/images?q="+url.QueryEscape(words)), http.StatusOK).Images {
		ids += image.ID
	}
	return ids
}

// rows is the text of the whole database.
func (c client) rows() (text string) {
	conn, err := pgx.Connect(c.t.Context(), c.DatabaseURL)
	must(c.t, err)
	defer func() { must(c.t, conn.Close(c.t.Context())) }()
	must(c.t, conn.QueryRow(c.t.Context(), `SELECT string_agg(query_to_xml(format('SELECT t::text FROM %I t', tablename), false, false, '')::text, '')
		FROM pg_tables WHERE schemaname = current_schema()`).Scan(&text))
	return text
}

func TestEveryNameIsKeptAndFound(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.Read(t, fixture.Checkerboard)
	id := c.uploadAs("Église north.j2c", file)
	c.post("/v1/stats?name=Bru%CC%88cke", file).status(http.StatusOK)
	equal(t, "an archive's entries", outline(as[page](c.post("/v1/images", tarOf(t, part{"", "z", file}, part{"", "y south", file})), http.StatusOK).Images), "z y south")
	c.post("/v1/stats?name=z", file).status(http.StatusOK)
	c.post("/v1/images", file).status(http.StatusOK)
	unnamed := c.upload(fixture.HTLossless)

	image := as[namedImage](c.get("/v1/images/"+id), http.StatusOK)
	equal(t, "the names", image.Name+": "+strings.Join(image.Names, "|"), "z: Église north.j2c|Bru\u0308cke|y south|z")
	for words, want := range map[string]string{"église": id, "EGLISE NORTH": id, "e\u0301glise": id, "BRÜCKE": id, "south " + id[:8]: id,
		unnamed[:10]: unnamed, "north south": "", "%": ""} {
		equal(t, "the search for "+words, c.search(words), want)
	}
	if body := c.get("/v1/images/" + unnamed).body; !bytes.Contains(body, []byte(`"names":[]`)) {
		t.Errorf("an image without a name is %s", body)
	}
}

func TestListsLeaveOutTheEarlierOfManyNames(t *testing.T) {
	c := start(t, servertest.Config{})
	var files []part
	for i := range 300 {
		files = append(files, part{"", fmt.Sprint("blank-", i), fixture.Read(t, fixture.Checkerboard)})
	}
	c.post("/v1/images", tarOf(t, files...)).status(http.StatusCreated)
	listed := as[struct{ Images []namedImage }](c.get("/v1/images?q=blank-0"), http.StatusOK).Images[0]
	alone := as[namedImage](c.get("/v1/images/"+listed.ID), http.StatusOK)
	if len(alone.Names) != 300 || alone.MoreNames || !listed.MoreNames || !slices.Equal(listed.Names, alone.Names[280:]) || alone.Names[299] != "blank-299" {
		t.Errorf("the list has %+v, and the image %+v", listed, alone)
	}
}

func TestAMistakenDTypeDoesNotStick(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.Read(t, fixture.Checkerboard)
	file = append(file, make([]byte, -len(file)&3)...) // so that it can pass for floats
	for _, route := range []string{"/v1/stats", "/v1/images", "/v1/stats"} {
		c.post(route+"?dtype=float32", file).status(http.StatusOK)
		image := as[page](c.get("/v1/images"), http.StatusOK).Images[0]
		equal(t, "the container after "+route, image.Container, "j2k")
		equal(t, "the count after "+route, as[result](c.get("/v1/images/"+image.ID+"/stats"), http.StatusOK).Bands[0].Count, 4096)
	}
	postgrestest.Exec(t, c.DatabaseURL, "UPDATE images SET dtype = 'float32', outdated = true") // as the first release left it
	stuck := fmt.Sprintf("/v1/images/%x/stats", sha256.Sum256(file))
	equal(t, "the count of an earlier upload", as[result](c.get(stuck), http.StatusOK).Bands[0].Count, 4096)

	lookalike := slices.Concat(file[:4], floats(99))
	equal(t, "floats that begin as a codestream does", as[storedImage](c.post("/v1/images?dtype=float32", lookalike), http.StatusCreated).Container, "raw")
}

func TestOddTextInANameBreaksNoPage(t *testing.T) {
	c := start(t, servertest.Config{})
	id := c.upload(fixture.Checkerboard)
	for _, odd := range []string{`\u0000`, `\ud83d`} {
		zones := fmt.Sprintf(`{"type": "Feature", "properties": {"name": "zone%s"}, "geometry": {"type": "Polygon", "coordinates": [[[0,0],[9,0],[9,9],[0,0]]]}}`, odd)
		j := as[job](c.post("/v1/jobs", fmt.Appendf(nil, `{"kind": "stats", "options": {"zones": %s},
			"inputs": [{"image": %q, "name": "item%s", "zones": %[1]s}, {"image": %[2]q}, {"images": {"a": "id%[3]s"}, "expression": "a"}]}`, zones, id, odd)), http.StatusAccepted)
		c.finish(j, "succeeded", 2, 1)
		one := as[result](c.get("/v1/images/"+id+"/stats?zones="+url.QueryEscape(zones)), http.StatusOK).Job
		for _, path := range []string{"/jobs", "/jobs/" + j.ID, "/jobs/" + one} {
			c.get(path).status(http.StatusOK)
		}
		if items := string(c.get("/v1/jobs/" + j.ID + "/items?format=csv").body); !strings.Contains(items, "item\uFFFD") || !strings.Contains(items, "zone\uFFFD") {
			t.Errorf("%s: the items are %s", odd, items)
		}
	}
	c.post("/v1/stats?name=a%00b", fixture.Read(t, fixture.Checkerboard)).status(http.StatusOK)
	c.get("/jobs").status(http.StatusOK)
}

func TestDICOMIsKeptOnlyWhenAsked(t *testing.T) {
	c := start(t, servertest.Config{})
	equal(t, "the job", as[result](c.post("/v1/stats?name=Doe", scan(t)), http.StatusOK).Job, "")
	equal(t, "the job of a decode", c.post("/v1/decode?frame=0", scan(t)).status(http.StatusOK).Header.Get("Subband-Job"), "")
	c.wantEmpty()
	kept := as[result](c.post("/v1/stats?store=true", scan(t)), http.StatusOK)
	c.get("/v1/images/" + kept.Image).status(http.StatusOK)
	c.get("/v1/jobs/" + kept.Job).status(http.StatusOK)
}

func TestDeletingAnImageErasesItsNames(t *testing.T) {
	// A node's random name can spell Doe, but has no 0.
	c := start(t, servertest.Config{})
	id := as[result](c.post("/v1/stats?name=Doe0%5EJane", fixture.Read(t, fixture.Checkerboard)), http.StatusOK).Image
	other := c.upload(fixture.HTLossless)
	j := c.finish(c.submit("stats", nil, object{"image": id, "name": "Doe0 1"}, object{"image": id, "name": "Doe0 2", "reduce": 30},
		object{"images": object{"a": other, "b": id}, "expression": "a", "name": "Doe0 3"}, object{"image": other, "name": "Roe", "bands": "1"}), "succeeded", 2, 2)
	c.send("DELETE /v1/images/"+id, nil).status(http.StatusNoContent)
	if rows := c.rows(); strings.Contains(strings.ToLower(rows), "doe0") || !strings.Contains(rows, "Roe") {
		t.Errorf("the rows should have lost the names of one image: %s", rows)
	}
	c.finish(j, "succeeded", 1, 3)
}

func TestDeleteJob(t *testing.T) {
	c := start(t, servertest.Config{})
	input := object{"image": c.upload(fixture.Checkerboard), "name": "Doe"}
	finished := c.finish(c.submit("decode", nil, input, input), "succeeded", 2, 0)
	running := c.submit("decode", nil, slices.Repeat([]object{input}, 2000)...)
	for _, j := range []job{finished, running} {
		c.send("DELETE /v1/jobs/"+j.ID, nil).status(http.StatusNoContent)
		c.send("DELETE /v1/jobs/"+j.ID, nil).refused(404, "not_found")
		c.get("/v1/jobs/"+j.ID+"/items").refused(404, "not_found")
	}
	c.send("DELETE /v1/jobs/none", nil).refused(404, "not_found")
	// A chunk that was running ends by itself, and takes its outputs away.
	for deadline := time.Now().Add(time.Minute); len(c.blobs()) > 1; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the blobs are %v", c.blobs())
		}
	}
	if strings.Contains(c.rows(), "Doe") {
		t.Error("items are left")
	}
	c.finish(c.submit("stats", nil, input), "succeeded", 1, 0)
}

func TestIIIFByName(t *testing.T) {
	c := start(t, servertest.Config{})
	const name, base = "Église/page 1;v.jp2", "/iiif/3/%C3%89glise%2Fpage%201%3Bv.jp2"
	const tile = "/full/%5E8,8/0/default.png"
	c.get(base+"/info.json").refused(404, "not_found", "name")
	first := c.uploadAs(name, fixture.Read(t, fixture.Checkerboard))
	type info struct{ ID string }
	equal(t, "the id", as[info](c.get(base+"/info.json"), http.StatusOK).ID, c.base+base)
	equal(t, "the id with options", as[info](c.get(base+";window=0,9/info.json"), http.StatusOK).ID, c.base+base+";window=0,9")
	c.get("/iiif/3/" + url.PathEscape(strings.Replace(name, "É", "E\u0301", 1)) + "/info.json").status(http.StatusOK)

	tags := map[string]string{}
	for _, path := range []string{base + "/info.json", base + tile} {
		r := c.get(path).status(http.StatusOK)
		equal(t, "Cache-Control", r.Header.Get("Cache-Control"), "public, no-cache")
		tags[path] = r.Header.Get("ETag")
		c.send("GET "+path, nil, "If-None-Match", tags[path]).status(http.StatusNotModified)
	}
	shows := func(id string) {
		t.Helper()
		if !bytes.Equal(c.get(base+tile).status(http.StatusOK).body, c.get("/iiif/3/"+id+tile).body) {
			t.Errorf("the name does not show image %s", id)
		}
	}
	corrected := c.uploadAs(name, fixture.Read(t, fixture.Saturated))
	shows(corrected)
	for path, tag := range tags {
		c.send("GET "+path, nil, "If-None-Match", tag).status(http.StatusOK)
	}
	c.post("/v1/stats?name="+url.QueryEscape(name), fixture.Read(t, fixture.Checkerboard)).status(http.StatusOK)
	shows(first)
	c.send("DELETE /v1/images/"+first, nil).status(http.StatusNoContent)
	shows(corrected)
}
