package api_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func tarOf(t testing.TB, files ...part) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range files {
		must(t, w.WriteHeader(&tar.Header{Name: f.filename, Size: int64(len(f.content))}))
		_, err := w.Write(f.content)
		must(t, err)
	}
	must(t, w.Close())
	return archive.Bytes()
}

func zipOf(t testing.TB, files ...part) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, f := range files {
		entry, err := w.Create(f.filename)
		must(t, err)
		_, err = entry.Write(f.content)
		must(t, err)
	}
	must(t, w.Close())
	return archive.Bytes()
}

func gzipped(t testing.TB, data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	must(t, err)
	must(t, w.Close())
	return out.Bytes()
}

// outline lists the names of an upload's entries, each with the code of its error.
func outline(entries []storedImage) string {
	var words []string
	for _, entry := range entries {
		if words = append(words, entry.Name); entry.Error != nil {
			words = append(words, entry.Error.Code)
		}
	}
	return strings.Join(words, " ")
}

func TestArchives(t *testing.T) {
	c := start(t, servertest.Config{})
	a, b := fixture.Read(t, fixture.HTLossless), fixture.Read(t, fixture.Saturated)
	outside := filepath.Join(t.TempDir(), "escaped")
	files := []part{{filename: "set/"}, {"", "./set/b", b}, {"", "set/.DS_Store", a}, {"", "__MACOSX/set/b", a}, {"", ".git/x", a},
		{"", "notes.txt", []byte("text")}, {"", "cut", a[:len(a)/2]}, {"", outside, a}, {"", "../up", a}, {"", "inner.zip", zipOf(t, part{"", "a", a})}}
	want := "set/b notes.txt unsupported_format cut truncated " + outside + " ../up inner.zip unsupported_format"
	status := http.StatusCreated
	for _, archive := range [][]byte{tarOf(t, files...), gzipped(t, tarOf(t, files...)), zipOf(t, files...)} {
		equal(t, "entries", outline(as[page](c.post("/v1/images", archive), status).Images), want)
		status = http.StatusOK
		equal(t, "entries in a form", outline(as[page](c.postForm("/v1/images", part{"file", "set", archive}), status).Images), want)
		c.post("/v1/stats", archive).refused(415, "unsupported_format", "archive")
	}
	equal(t, "blobs", len(c.blobs()), 2)
	if _, err := os.Stat(outside); err == nil {
		t.Error("an entry's name became a path")
	}
	equal(t, "an archive of one", outline(as[page](c.post("/v1/images", tarOf(t, part{"", "one", a})), status).Images), "one")
	equal(t, "an empty archive", string(c.post("/v1/images", zipOf(t)).status(status).body), "{\"images\":[],\"stacks\":[]}\n")
}

// distinct returns small files of the same pixels that differ in the padding after their end.
func distinct(t testing.TB, n int) []part {
	file, files := fixture.Read(t, fixture.Checkerboard), make([]part, n)
	for i := range files {
		files[i] = part{"file", fmt.Sprint(i), fmt.Appendf(slices.Clip(file), "%d", i)}
	}
	return files
}

func TestArchiveOfSeveralGroups(t *testing.T) {
	c := start(t, servertest.Config{})
	entries := as[page](c.post("/v1/images", tarOf(t, distinct(t, 300)...)), http.StatusCreated).Images
	equal(t, "entries", len(entries), 300)
	for i, entry := range entries {
		equal(t, "the entry", outline([]storedImage{entry}), fmt.Sprint(i))
	}
	equal(t, "blobs", len(c.blobs()), 300)
}

func TestBadArchivesLeaveNothing(t *testing.T) {
	c := start(t, servertest.Config{MaxUploadBytes: 1 << 20})
	good := part{"", "good", fixture.Read(t, fixture.HTLossless)}
	zeros := part{"", "zeros", make([]byte, 600<<10)}
	c.post("/v1/images", zipOf(t, good, zeros, zeros)).refused(413, "too_large", "expands", "--max-upload-bytes")
	c.post("/v1/images", gzipped(t, tarOf(t, good, zeros, zeros))).refused(413, "too_large", "expands")

	whole := tarOf(t, good, good)
	for _, cut := range [][]byte{whole[:len(whole)-1024], whole[:len(whole)-2000], gzipped(t, whole)[:len(good.content)/2]} {
		c.post("/v1/images", cut).refused(422, "truncated", "cut short")
	}
	flipped := gzipped(t, whole)
	flipped[len(flipped)-6] ^= 1
	c.post("/v1/images", flipped).refused(422, "malformed", "checksum")
	c.post("/v1/images", zipOf(t, good)[:1000]).refused(422, "malformed", "zip")
	c.wantEmpty()

	damaged := zipOf(t, good, part{"", "sound", good.content})
	damaged[500] ^= 1
	equal(t, "entries", outline(as[page](c.post("/v1/images", damaged), http.StatusCreated).Images), "good malformed sound")
}

func TestImport(t *testing.T) {
	outside := t.TempDir()
	root := filepath.Join(outside, "root")
	a := fixture.Read(t, fixture.HTLossless)
	must(t, os.MkdirAll(filepath.Join(root, "set", "deep"), 0o700))
	for name, content := range map[string][]byte{"../secret": fixture.Read(t, fixture.HTLossy), "set/a": a, "set/.hidden": a,
		"set/deep/b": fixture.Read(t, fixture.Saturated), "set/notes": []byte("text"), "set.tar": tarOf(t, part{"", "packed", a})} {
		must(t, os.WriteFile(filepath.Join(root, name), content, 0o600))
	}
	for link, target := range map[string]string{"set/in": "a", "set/loop": "..", "set/out": "../../secret", "up": "..", "absolute": outside + "/secret"} {
		must(t, os.Symlink(target, filepath.Join(root, link)))
	}
	must(t, syscall.Mkfifo(filepath.Join(root, "set", "pipe"), 0o600))
	c := start(t, servertest.Config{ImportRoot: root})
	take := func(path string) reply { return c.post("/v1/images", fmt.Appendf(nil, `{"path": %q}`, path)) }

	for _, path := range []string{"../secret", "../absent", "set/../../secret", outside + "/secret", "set/out", "up", "up/secret", "absolute"} {
		take(path).refused(403, "forbidden", "--import-root")
	}
	take("absent").refused(404, "not_found", "absent")
	take("").refused(400, "invalid_request", "path")
	c.wantEmpty()

	equal(t, "a file", as[storedImage](take("set/a"), http.StatusCreated).Name, "set/a")
	equal(t, "a full path", as[storedImage](take(root+"/set/a"), http.StatusOK).Name, "set/a")
	equal(t, "an archive", outline(as[page](take("set.tar"), http.StatusOK).Images), "packed")
	equal(t, "a folder", outline(as[page](take("set/"), http.StatusCreated).Images),
		"set/a set/deep/b set/in set/loop invalid_request set/notes unsupported_format set/out forbidden set/pipe invalid_request")
	equal(t, "a folder of one", outline(as[page](c.post("/v1/images", []byte("\uFEFF{\r\n\"path\": \"set/deep\"}\r\n")), http.StatusOK).Images), "set/deep/b")
	equal(t, "blobs", len(c.blobs()), 2)
}

func TestImportIsOffByDefault(t *testing.T) {
	start(t, servertest.Config{}).post("/v1/images", []byte(`{"path": "."}`)).refused(403, "forbidden", "--import-root")
}
