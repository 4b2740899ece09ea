package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func (c client) importPath(path string, link bool) reply {
	c.t.Helper()
	body, err := json.Marshal(object{"path": path, "link": link})
	must(c.t, err)
	return c.post("/v1/images", body)
}

func (c client) link(path string) string {
	c.t.Helper()
	return as[storedImage](c.importPath(path, true), http.StatusCreated).ID
}

func (c client) firstBand(id string) band {
	c.t.Helper()
	return as[result](c.get("/v1/images/"+id+"/stats"), http.StatusOK).Bands[0]
}

func (c client) firstBandOf(file []byte) band {
	c.t.Helper()
	return as[result](c.post("/v1/stats?store=false", file), http.StatusOK).Bands[0]
}

func writeFiles(t *testing.T, files map[string][]byte) (root string) {
	root = t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(root, name), content, 0o600))
	}
	return root
}

func withRoots(t *testing.T, log *syncedLog, roots ...string) servertest.Config {
	return servertest.Config{Adjust: func(c *server.Config) {
		for _, root := range roots {
			location, err := intake.ParseLocation(root, func(string) string { return "" })
			must(t, err)
			c.ImportRoots = append(c.ImportRoots, location)
		}
		if log != nil {
			c.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		}
	}}
}

type syncedLog struct {
	sync.Mutex
	text bytes.Buffer
}

func (l *syncedLog) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func TestLinkedFilesAreReadInPlace(t *testing.T) {
	a, b := fixture.Read(t, fixture.HTLossless), fixture.Read(t, fixture.HTTiled)
	root := writeFiles(t, map[string][]byte{"set/a": a, "set/caf\xe9 #1": b, "set/notes": []byte("text"), "set/twin": a})
	c := start(t, servertest.Config{ImportRoot: root})
	linked := as[page](c.importPath("set", true), http.StatusCreated).Images
	equal(t, "the folder", outline(linked), "set/a set/caf\uFFFD #1 set/notes unsupported_format set/twin")
	equal(t, "blobs", len(c.blobs()), 0)
	id := linked[0].ID
	equal(t, "the id when linked again", as[storedImage](c.importPath(root+"/set/a", true), http.StatusOK).ID, id)
	equal(t, "the link", as[struct{ Link string }](c.get("/v1/images/"+id), http.StatusOK).Link, "file://"+root+"/set/a")

	equal(t, "the statistics", c.firstBand(linked[1].ID), c.firstBandOf(b))
	for _, kind := range []string{"stats", "decode", "validate"} {
		c.finish(c.submit(kind, nil, object{"image": id}, object{"image": linked[3].ID}), "succeeded", 2, 0)
	}
	c.get("/iiif/3/set%2Fa/full/max/0/default.jpg").status(http.StatusOK)
	equal(t, "the download", string(c.get("/v1/images/"+id+"/file").body), string(a))
	equal(t, "the dashboard's download", string(c.get("/images/"+id+"/file").body), string(a))

	withoutRoot := servertest.Config{DatabaseURL: c.DatabaseURL, BlobFolder: c.BlobFolder}
	client{withoutRoot, t, servertest.Start(t, withoutRoot)}.get("/v1/images/"+id+"/stats").refused(403, "forbidden", "import roots")

	c.send("DELETE /v1/images/"+id, nil).status(http.StatusNoContent)
	if left, err := os.ReadFile(filepath.Join(root, "set", "a")); err != nil || !bytes.Equal(left, a) {
		t.Errorf("deleting the image touched its file: %v", err)
	}
	c.post("/v1/images?link=true", a).refused(400, "invalid_request", "path")
}

func TestALinkedFileThatChangesGivesNoOldNumbers(t *testing.T) {
	before, after := float32s[float32](1, 2), float32s[float32](3, 4)
	root := writeFiles(t, map[string][]byte{"a": before})
	path := filepath.Join(root, "a")
	c := start(t, servertest.Config{ImportRoot: root})
	link := func() string {
		return as[storedImage](c.post("/v1/images?dtype=float32", []byte(`{"path": "a", "link": true}`)), http.StatusCreated).ID
	}
	id := link()
	equal(t, "the sum", c.firstBand(id).Sum, 3) // Now it is cached.

	info, err := os.Stat(path)
	must(t, err)
	must(t, os.WriteFile(path, after, 0o600))
	must(t, os.Chtimes(path, time.Time{}, info.ModTime())) // as cp -p would
	for _, route := range []string{"/v1/images/%s/stats", "/v1/images/%s/pixels", "/v1/images/%s/file", "/iiif/3/%s/info.json"} {
		c.get(fmt.Sprintf(route, id)).refused(409, "source_changed", "link it again")
	}
	again := link()
	equal(t, "the new sum", c.firstBand(again).Sum, 7)
	j := c.finish(c.submit("stats", nil, object{"image": id}, object{"image": again}), "succeeded", 1, 1)
	equal(t, "the item's error", c.items(j)[0].Error.Code, "source_changed")

	must(t, os.Remove(path))
	c.get("/v1/images/"+again+"/stats").refused(409, "source_changed", "gone")
}

func TestAPathChoosesAmongSeveralRoots(t *testing.T) {
	file := fixture.Read(t, fixture.Checkerboard)
	first, second := writeFiles(t, map[string][]byte{"a": file, "both": file}), writeFiles(t, map[string][]byte{"b": file, "both": file})
	web := serveFolder(t, writeFiles(t, map[string][]byte{"open/c d": file}), nil)
	c := start(t, withRoots(t, nil, first, "file://"+second, web+"/open"))
	for path, want := range map[string]string{"a": "a", "b": "b", "c d": "c d", second + "/both": "both", web + "/open/c%20d": "c d"} {
		r := c.importPath(path, true)
		equal(t, "the name of "+path, as[storedImage](r, min(r.StatusCode, http.StatusCreated)).Name, want)
	}
	c.importPath("both", true).refused(400, "invalid_request", first, second)
	c.importPath("absent", true).refused(404, "not_found")
	c.importPath("../a", true).refused(403, "forbidden")
	c.importPath(web+"/open/", true).refused(404, "not_found", "no list")
}

// serveFolder serves files with ranges. If intercept returns true, it has answered.
func serveFolder(t *testing.T, folder string, intercept func(http.ResponseWriter, *http.Request) bool) string {
	files := http.FileServer(http.Dir(folder))
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept == nil || !intercept(w, r) {
			files.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s.URL
}

func TestNoURLOutsideTheRootsIsRead(t *testing.T) {
	file := fixture.Read(t, fixture.Checkerboard)
	folder := writeFiles(t, map[string][]byte{"open/a": file, "opening/a": file, "closed/a": file})
	elsewhere := serveFolder(t, folder, func(_ http.ResponseWriter, r *http.Request) bool {
		t.Errorf("the other server was asked for %s", r.URL)
		return false
	})
	var moved atomic.Bool
	web := serveFolder(t, folder, func(w http.ResponseWriter, r *http.Request) bool {
		target := map[string]string{"/open/in": "/open/a", "/open/out": "/closed/a", "/open/up": "/open/%2e%2e/closed/a",
			"/open/away": elsewhere + "/open/a", "/open/loop": "/open/loop"}[r.URL.Path]
		if moved.Load() {
			target = "/closed/a"
		}
		if !strings.HasPrefix(r.URL.Path, "/open/") || strings.Contains(r.URL.Path, "closed") {
			t.Errorf("the server was asked for %s", r.URL)
		} else if target != "" {
			w.Header().Set("Location", target)
			w.WriteHeader(http.StatusFound)
		}
		return target != ""
	})
	c := start(t, withRoots(t, nil, web+"/open"))
	for _, link := range []bool{true, false} {
		for _, path := range []string{elsewhere + "/open/a", web + "/opening/a", web + "/open/../closed/a", web + "/open/%2e%2e/closed/a",
			web + "/open%2Fa", web + "/open/..%2Fclosed/a", web + "/open/%252e%252e/closed/a", web + `/open/..\closed\a`, web + "/open/..;/closed/a",
			web + "@" + strings.TrimPrefix(elsewhere, "http://") + "/open/a", "../closed/a", "/closed/a", "out", "up", "away", "file://" + folder + "/closed/a"} {
			c.importPath(path, link).refused(403, "forbidden", "outside")
		}
		c.importPath("loop", link).refused(400, "invalid_request", "redirects")
	}
	c.wantEmpty()
	c.importPath("in", false).status(http.StatusCreated)
	id := c.link("in")
	equal(t, "the statistics", c.firstBand(id), c.firstBandOf(file))
	moved.Store(true)
	c.get("/v1/images/"+id+"/stats").refused(403, "forbidden", "outside")
}

func TestSecretsOfURLsAreKeptNowhere(t *testing.T) {
	file := fixture.Read(t, fixture.Checkerboard)
	var broken atomic.Bool
	web := serveFolder(t, writeFiles(t, map[string][]byte{"root/a": file, "own/a": file}), func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		switch signed := r.URL.Query().Get("sig") == "SECRET"; {
		case broken.Load():
			panic(http.ErrAbortHandler)
		case !signed || strings.HasPrefix(r.URL.Path, "/root/") && password != "SECRET":
			w.WriteHeader(http.StatusForbidden)
			return true
		}
		return false
	})
	var log syncedLog
	withPassword := strings.Replace(web, "://", "://user:SECRET@", 1)
	c := start(t, withRoots(t, &log, withPassword+"/root?sig=SECRET", web+"/own"))
	var said []byte
	hear := func(r reply) reply { said = append(said, r.body...); return r }

	id := as[storedImage](hear(c.importPath(web+"/root/a", true)), http.StatusCreated).ID
	equal(t, "the statistics", c.firstBand(id), c.firstBandOf(file))
	hear(c.importPath(withPassword+"/root/a?sig=SECRET&more=SECRET", true)).status(http.StatusOK)
	hear(c.importPath(web+"/own/a?sig=SECRET", false)).status(http.StatusCreated)
	hear(c.importPath(web+"/own/a?sig=SECRET", true)).refused(400, "invalid_request", "import root")
	hear(c.importPath(web+"/own/absent?sig=SECRET", true)).refused(404, "not_found")
	hear(c.importPath(withPassword+"/other/%zz?sig=SECRET", true)).refused(403, "forbidden")
	hear(c.importPath("s3://key:SECRET@bucket/a", true)).refused(403, "forbidden")
	broken.Store(true)
	hear(c.get("/v1/images/"+id+"/stats")).refused(503, "unavailable", web+"/root/a")

	log.Lock()
	defer log.Unlock()
	for where, text := range map[string]string{"answers": string(said), "rows": c.rows(), "log": log.text.String()} {
		if strings.Contains(text, "SECRET") {
			t.Errorf("a secret is in the %s: %s", where, text)
		}
	}
}

func TestServersThatFalter(t *testing.T) {
	file := floats(100_000)
	var requests, changeAt atomic.Int32
	web := serveFolder(t, t.TempDir(), func(w http.ResponseWriter, r *http.Request) bool {
		switch n := requests.Add(1); {
		case r.URL.Path == "/whole":
			_, _ = w.Write(file)
			return true
		case r.URL.Path == "/flaky" && n == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		case r.URL.Path == "/changing" && changeAt.Load() > 0 && n >= changeAt.Load():
			w.Header().Set("ETag", `"second"`)
		case r.URL.Path != "/untagged":
			w.Header().Set("ETag", `"first"`)
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(file))
		return true
	})
	c := start(t, withRoots(t, nil, web))
	take := func(path string, link bool) reply {
		return c.post("/v1/images?dtype=float32", fmt.Appendf(nil, `{"path": %q, "link": %t}`, path, link))
	}
	flaky := as[storedImage](take("flaky", true), http.StatusCreated).ID
	take("whole", true).refused(422, "unsupported_feature", "ignores Range", "copy it")
	take("untagged", true).refused(422, "unsupported_feature", "ETag", "copy it")
	equal(t, "the statistics", c.firstBand(flaky), c.firstBand(as[storedImage](take("whole", false), http.StatusCreated).ID))

	id := as[storedImage](take("changing", true), http.StatusCreated).ID
	changeAt.Store(requests.Load() + 2) // after the check that opens it
	c.get("/v1/images/"+id+"/stats").refused(409, "source_changed")
}
