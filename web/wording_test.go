package web_test

import (
	"archive/zip"
	"bytes"
	"html"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func zipOf(t *testing.T, files map[string][]byte) []byte {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry, err := writer.Create(name)
		must(t, err)
		_, err = entry.Write(files[name])
		must(t, err)
	}
	must(t, writer.Close())
	return archive.Bytes()
}

// callWith sends only these headers.
func (s site) callWith(header http.Header, method, path string, body []byte) (mediaType, answer string) {
	request, err := http.NewRequest(method, s.url+path, bytes.NewReader(body))
	must(s.t, err)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	return response.Header.Get("Content-Type"), html.UnescapeString(string(text))
}

var forProgramsOnly = regexp.MustCompile(`curl|(GET|POST) /|\s--\w|\w=\w|Bearer|` + "`next`")

func TestEachFrontEndAdvisesWhatItCanDo(t *testing.T) {
	s := start(t, servertest.Config{MaxUploadBytes: 1 << 20})
	file := fixture.Read(t, fixture.HTLossless)
	image := "/v1/images/" + s.store("a.j2c", file)
	for _, c := range []struct {
		request             string
		body                []byte
		forProgram, forPage string
	}{
		{"POST /v1/images", []byte{0, 0, 0x80, 0x3F}, "--data-binary", "“Bare samples: float32”"},
		{"POST /v1/images", []byte(`{"type": "FeatureCollection"}`), "POST /v1/jobs", "use JPEG 2000"},
		{"POST /v1/images", file[:len(file)/2], "partial=true", "“Cut-short files: take what they hold”"},
		{"POST /v1/images", make([]byte, 1<<20+1), "--max-upload-bytes", "whoever runs the server"},
		{"POST /v1/images", zipOf(t, map[string][]byte{"inner.zip": zipOf(t, map[string][]byte{"a": file})}), "POST /v1/images", "unpack it"},
		{"GET /v1/images/none", nil, "POST /v1/images", "under Images"},
		{"GET /v1/jobs/none", nil, "GET /v1/jobs", "under Jobs"},
		{"GET /v1/jobs?cursor=x", nil, "`next`", "first page"},
		{"GET " + image + "/pixels?compress=zstd", nil, "add format=tiff", "add “Format: tiff”"},
		{"GET /nowhere", nil, "/v1/stats", "check the address"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		if _, answer := s.callWith(http.Header{}, method, path, c.body); !strings.Contains(answer, c.forProgram) {
			t.Errorf("%s tells a program %s", c.request, answer)
		}
		if _, answer := s.callWith(http.Header{"Subband-Page": {"true"}}, method, path, c.body); !strings.Contains(answer, c.forPage) || forProgramsOnly.MatchString(answer) {
			t.Errorf("%s tells a page %s", c.request, answer)
		}
	}
	if _, answer := s.callWith(http.Header{"Subband-Page": {"true"}}, "GET", image+"/stats?region=a+reduce=1", nil); !strings.Contains(answer, "a reduce=1") {
		t.Errorf("the user's own text is changed: %s", answer)
	}

	browser := http.Header{"Accept": {"text/html,*/*"}, "Upgrade-Insecure-Requests": {"1"}}
	for _, path := range []string{"/imgaes", "/jobs/none", "/jobs/none/more", "/images/none", "/images/none/file", "/v1/jobs/none/outputs", "/signout"} {
		mediaType, page := s.callWith(browser, "GET", path, nil)
		if !strings.HasPrefix(mediaType, "text/html") || !strings.Contains(page, "Go to the overview") || strings.Contains(page, " /v1/") {
			t.Errorf("%s shows a browser %s", path, page)
		}
	}
	if mediaType, _ := s.callWith(http.Header{"Accept": {"text/html, image/gif, */*"}}, "GET", "/v1/jobs/none", nil); mediaType != "application/problem+json" {
		t.Errorf("a program that accepts anything gets %s", mediaType)
	}
}
