package api_test

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"mime/multipart"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// These mirror the contract, not the server's types.
type (
	band struct {
		Name           string
		Count          int64
		Sum, Min, Max  float64
		Mean, Var, Std float64
	}
	result struct {
		Job, Image string
		Region     [4]int
		Reduce     int
		Bands      []band
		Backend    struct{ Kind, Device, Cache string }
	}
	problem struct {
		Title, Code, Detail string
		Status              int
	}
	storedImage struct {
		ID, Name, Container, Coder   string
		Bytes, Width, Height, Frames int
		Error                        *problem
	}
	job struct {
		ID, Kind, State     string
		Total, Done, Failed int
		Pooled              struct{ Bands []band }
	}
	item struct {
		Index        int
		Image, State string
		Result       *result
		Error        *problem
	}
	page struct {
		Images []storedImage
		Jobs   []job
		Items  []item
		Next   string
	}
)

type client struct {
	servertest.Config
	t    *testing.T
	base string
}

func start(t *testing.T, config servertest.Config) client {
	t.Parallel()
	config.DatabaseURL, config.BlobFolder, config.Backend = postgrestest.Database(t), t.TempDir(), "cpu"
	return client{config, t, servertest.Start(t, config)}
}

type reply struct {
	*http.Response
	t    *testing.T
	body []byte
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// send makes a request such as "GET /v1/jobs", with headers given as name and value in turn.
func (c client) send(line string, body io.Reader, headers ...string) reply {
	c.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.base+path, body)
	must(c.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded") // as curl labels everything
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	must(c.t, err)
	text, err := io.ReadAll(response.Body)
	must(c.t, err)
	must(c.t, response.Body.Close())
	return reply{response, c.t, text}
}

func (c client) get(path string) reply { c.t.Helper(); return c.send("GET "+path, nil) }

func (c client) post(path string, body []byte, headers ...string) reply {
	c.t.Helper()
	return c.send("POST "+path, bytes.NewReader(body), headers...)
}

type part struct {
	field, filename string
	content         []byte
}

func (c client) postForm(path string, parts ...part) reply {
	c.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, p := range parts {
		w, err := form.CreateFormFile(p.field, p.filename)
		must(c.t, err)
		_, err = w.Write(p.content)
		must(c.t, err)
	}
	must(c.t, form.Close())
	return c.post(path, body.Bytes(), "Content-Type", form.FormDataContentType())
}

func (r reply) status(want int) reply {
	r.t.Helper()
	if r.StatusCode != want {
		r.t.Fatalf("%s %s: %s, want %d: %.500s", r.Request.Method, r.Request.URL, r.Status, want, r.body)
	}
	return r
}

func as[T any](r reply, status int) (body T) {
	r.t.Helper()
	must(r.t, json.Unmarshal(r.status(status).body, &body))
	return body
}

// refused checks a problem body, whose detail must hold each of the phrases.
func (r reply) refused(status int, code string, phrases ...string) {
	r.t.Helper()
	p := as[problem](r, status)
	if p.Code != code || p.Status != status || p.Title == "" || r.Header.Get("Content-Type") != "application/problem+json" {
		r.t.Errorf("%s: %s as %s, want code %s", r.Request.URL, r.body, r.Header.Get("Content-Type"), code)
	}
	for _, phrase := range phrases {
		if !strings.Contains(p.Detail, phrase) {
			r.t.Errorf("%s: %q lacks %q", r.Request.URL, p.Detail, phrase)
		}
	}
}

func (c client) upload(name string) string {
	c.t.Helper()
	return as[storedImage](c.post("/v1/images", fixture.Read(c.t, name)), http.StatusCreated).ID
}

type object = map[string]any

func (c client) submit(kind string, options object, inputs ...object) job {
	c.t.Helper()
	body, err := json.Marshal(object{"kind": kind, "options": options, "inputs": append([]object{}, inputs...)})
	must(c.t, err)
	r := c.post("/v1/jobs", body)
	j := as[job](r, http.StatusAccepted)
	equal(c.t, "Location", r.Header.Get("Location"), "/v1/jobs/"+j.ID)
	return j
}

func (c client) finish(j job, state string, done, failed int) job {
	c.t.Helper()
	j = as[job](c.get("/v1/jobs/"+j.ID+"?wait=60s"), http.StatusOK)
	if j.State != state || j.Done != done || j.Failed != failed {
		c.t.Fatalf("job %+v, want %s with %d done and %d failed", j, state, done, failed)
	}
	return j
}

func (c client) items(j job) []item {
	c.t.Helper()
	return as[page](c.get("/v1/jobs/"+j.ID+"/items"), http.StatusOK).Items
}

// blobs lists every file that the server has on disk, finished or not.
func (c client) blobs() (paths []string) {
	must(c.t, filepath.WalkDir(c.BlobFolder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func (c client) wantEmpty() {
	c.t.Helper()
	images, jobs := as[page](c.get("/v1/images"), http.StatusOK).Images, as[page](c.get("/v1/jobs"), http.StatusOK).Jobs
	if blobs := c.blobs(); len(images)+len(jobs)+len(blobs) > 0 {
		c.t.Errorf("the server kept images %v, jobs %v, blobs %v", images, jobs, blobs)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func (b band) matches(t *testing.T, name string, samples raster.Band) {
	t.Helper()
	got := fixture.Summary{Count: b.Count, Sum: int64(b.Sum), Min: int64(b.Min), Max: int64(b.Max), Mean: b.Mean, Std: b.Std}
	if err := got.Within(fixture.Summarize(samples), 0, 0); err != nil || b.Name != name {
		t.Errorf("band %s, which should be %s: %v", b.Name, name, err)
	}
}
