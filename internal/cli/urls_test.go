package cli

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/testkit/buckettest"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// numbersOf is the row that stats gives for one file, without the cell that names it.
func numbersOf(t *testing.T, args ...string) string {
	t.Helper()
	rows := strings.Split(call(t, 0, append([]string{"stats", "--backend", "cpu"}, args...)...).stdout, "\n")
	return strings.Join(strings.Fields(rows[1])[1:], " ")
}

type countingWriter struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.bytes.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func TestARegionOfAURLReadsLittleOfIt(t *testing.T) {
	scene := fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: 3072, Height: 3072, Depth: 15}), "-t", "256,256", "-n", "3", "-c", "[64,64]", "-PLT", "-M", "1")
	inFolder(t, map[string][]byte{"scene.j2c": scene})
	var sent, requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.ServeContent(countingWriter{w, &sent}, r, "", time.Time{}, bytes.NewReader(scene))
	}))
	defer server.Close()
	const region = "--region=2000,2000,128,128" // over four tiles
	if got, want := numbersOf(t, server.URL+"/scene.j2c", region), numbersOf(t, "scene.j2c", region); got != want {
		t.Errorf("the URL gives %s, and the file %s", got, want)
	}
	if sent.Load() > int64(len(scene))/20 || requests.Load() > 40 {
		t.Errorf("%d requests took %d of %d bytes", requests.Load(), sent.Load(), len(scene))
	}
}

func TestURLs(t *testing.T) {
	file := fixture.Read(t, fixture.HTTiled)
	inFolder(t, map[string][]byte{"a.jph": file})
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/a.jph?sig=SECRET", http.StatusFound)
		case r.URL.Path == "/no-ranges.jph":
			if r.Header.Get("Range") == "" {
				downloads.Add(1)
			}
			w.(http.Flusher).Flush() // so that not even the length is told
			_, _ = w.Write(file)
		case r.URL.Path == "/by-query":
			value := float32(len(r.URL.RawQuery))
			http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(binary.LittleEndian.AppendUint32(nil, math.Float32bits(value))))
		case r.URL.Path == "/a.jph" && r.URL.RawQuery == "sig=SECRET":
			http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(file))
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	want := numbersOf(t, "a.jph")
	for _, path := range []string{"/a.jph?sig=SECRET", "/moved", "/no-ranges.jph"} {
		if got := numbersOf(t, server.URL+path); got != want {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
	if call(t, 0, "decode", server.URL+"/no-ranges.jph", "-o", "a.npy"); downloads.Load() != 2 {
		t.Errorf("two commands made %d downloads", downloads.Load())
	}

	alike := call(t, 0, "stats", "--dtype", "float32", "--format", "ndjson", server.URL+"/by-query?a", server.URL+"/by-query?bb").stdout
	wantPhrases(t, alike, `"sum":1,`, `"sum":2,`)

	withPassword := strings.Replace(server.URL, "://", "://user:SECRET@", 1)
	out := call(t, 1, "info", "--format", "json", withPassword+"/a.jph?sig=SECRET", withPassword+"/absent?sig=SECRET", "s3://key:SECRET@bucket/a", "ftp://user:SECRET@host/a")
	wantPhrases(t, out.stdout, server.URL+`/a.jph"`, "404 Not Found", "AWS_ENDPOINT_URL", "https://host/prefix")
	if strings.Contains(out.stdout+out.stderr, "SECRET") {
		t.Errorf("a secret is in:\n%s%s", out.stdout, out.stderr)
	}
}

func TestBucketInputs(t *testing.T) {
	s3, file := buckettest.Start(t), fixture.Read(t, fixture.HTTiled)
	inFolder(t, map[string][]byte{"a.jph": file})
	b, err := s3.Location(t, "").Open()
	must(t, err)
	for _, key := range []string{"set/a.jph", "set/deep/b.jph", "setting.jph"} {
		must(t, b.Put(t.Context(), key, io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file)))))
	}
	if got, want := numbersOf(t, s3.URL("set/a.jph")), numbersOf(t, "a.jph"); got != want {
		t.Errorf("the object gives %s, and the file %s", got, want)
	}
	call(t, 0, "decode", s3.URL("set/"), "-o", "out", "--format", "npy")
	if got := strings.Join(filesIn(t, "out"), " "); got != "out/a.npy out/deep/b.npy" {
		t.Errorf("the folder gave %s", got)
	}
	product := fixture.Product{Date: "2023-06-01", Offset: -1000}
	objects := product.Files(t)
	objects["p.zip"] = zipOf(t, objects)
	objects["ct/a"], objects["ct/b"] = fixture.Slice{Value: 1024}.Bytes(t), fixture.Slice{Z: 1, Value: 1026, Coding: "native"}.Bytes(t)
	for key, content := range objects {
		must(t, b.Put(t.Context(), key, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))))
	}
	wantBand(t, 2*192, 96.5, 0, s3.URL("ct/"), "--stack")
	for _, key := range []string{product.Name(), "p.zip"} {
		wantBand(t, 83*96, 0.65, 1e-6, s3.URL(key), "--expression", "(B08-B04)/(B08+B04)", "--mask", "SCL in (4,5)")
	}
	wantPhrases(t, call(t, 1, "info", s3.URL("absent")).stderr, "s3://test/absent", "no file or folder")
}

func TestRequireGPU(t *testing.T) {
	if findGPU() == nil {
		t.Skip("this machine has a GPU")
	}
	wantPhrases(t, call(t, 1, "serve", "--require-gpu", "--data", t.TempDir(), "--listen", "127.0.0.1:0").stderr, "--require-gpu", "no hardware GPU")
	compose, err := os.ReadFile("../../docker-compose.yml")
	fixture.Need(t, "the checkout", err)
	_, service, _ := strings.Cut(string(compose), "\n  nvidia:\n")
	service, _, _ = strings.Cut(service, "\n\n")
	wantPhrases(t, service, "runtime: nvidia", "command: [--require-gpu]")
}
