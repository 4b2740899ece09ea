package web_test

import (
	"bytes"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const hostileName = `<img src=x onerror=alert(1)>"'&.jp2`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a running server, as a program sees it.
type site struct {
	t          testing.TB
	url, token string
}

func start(t testing.TB, c servertest.Config) site {
	if c.Backend == "" {
		c.Backend = "cpu"
	}
	return site{t, servertest.Start(t, c) + c.Prefix, c.Token}
}

func (s site) call(method, path string, body []byte) (status int, header http.Header, answer string) {
	s.t.Helper()
	request, err := http.NewRequest(method, s.url+path, bytes.NewReader(body))
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	return response.StatusCode, response.Header, string(text)
}

func (s site) fetch(method, path string, body []byte) string {
	s.t.Helper()
	status, _, answer := s.call(method, path, body)
	if status/100 != 2 {
		s.t.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
	return answer
}

func (s site) get(path string) string {
	s.t.Helper()
	return s.fetch("GET", path, nil)
}

func parse[T any](t testing.TB, text string) (value T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return value
}

func (s site) create(path string, body []byte) (id string) {
	s.t.Helper()
	return parse[struct{ ID string }](s.t, s.fetch("POST", path, body)).ID
}

func (s site) store(name string, file []byte) (id string) {
	s.t.Helper()
	return s.create("/v1/images?name="+url.QueryEscape(name), file)
}

func (s site) submit(kind string, images ...string) (id string) {
	s.t.Helper()
	return s.create("/v1/jobs", []byte(`{"kind": "`+kind+`", "inputs": [{"image": "`+strings.Join(images, `"}, {"image": "`)+`"}]}`))
}

func TestUsersTextStaysText(t *testing.T) {
	s := start(t, servertest.Config{})
	image := s.store(hostileName, fixture.Read(t, fixture.HTLossless))
	job := s.submit("stats", image, "<img src=x>")
	s.get("/v1/jobs/" + job + "?wait=60s")
	hostile := url.QueryEscape(hostileName)
	for _, path := range []string{
		"/images", "/images?q=" + hostile, "/images?q=no+" + hostile, "/images?cursor=" + hostile, "/images/" + image, "/images/" + url.PathEscape(hostileName),
		"/images/" + image + "/statistics?region=" + hostile, "/images/" + image + "/heatmap?band=" + hostile, "/devices", "/jobs", "/jobs/" + job,
	} {
		_, header, page := s.call("GET", path, nil)
		if strings.Contains(page, "<img src=x") || !strings.Contains(page, "&lt;img src=x") {
			t.Errorf("%s does not show the name as text:\n%s", path, page)
		}
		if policy := header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'; script-src 'self';") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
	}
	_, header, file := s.call("GET", "/images/"+image+"/file", nil)
	if got := header.Get("Content-Disposition"); file != string(fixture.Read(t, fixture.HTLossless)) || got != `attachment; filename="<img src=x onerror=alert(1)>\"'&.jp2"` {
		t.Errorf("the download has %d bytes, and %s", len(file), got)
	}
}

func TestOnlyTheReferenceAndAssetsAreOpen(t *testing.T) {
	const token = "a token for this test"
	s := start(t, servertest.Config{Token: token})
	image := s.store("private", fixture.Read(t, fixture.HTLossless))
	s.token = "another"
	for _, path := range []string{"/", "/devices", "/upload", "/images", "/images/" + image, "/images/" + image + "/file", "/images/" + image + "/statistics",
		"/images/" + image + "/heatmap", "/images/" + image + "/look", "/images/" + image + "/pixels", "/images/" + image + "/zones.geojson",
		"/jobs", "/jobs/new", "/live/", "/live/jobs", "/live/devices", "/live/connection"} {
		if status, _, page := s.call("GET", path, nil); status != http.StatusUnauthorized || !strings.Contains(page, `name="token"`) {
			t.Errorf("%s: %d", path, status)
		}
	}
	for _, path := range []string{"/images/" + image + "/zones", "/jobs", "/upload/stacks"} {
		if status, _, _ := s.call("POST", path, []byte("[]")); status != http.StatusUnauthorized {
			t.Errorf("a stranger's POST %s: %d", path, status)
		}
		otherSite := http.Header{"Authorization": {"Bearer " + token}, "Sec-Fetch-Site": {"cross-site"}, "Origin": {"https://example.com"}}
		if _, answer := s.callWith(otherSite, "POST", path, []byte("[]")); !strings.Contains(answer, `"forbidden"`) {
			t.Errorf("another site's POST %s: %s", path, answer)
		}
	}
	for _, path := range []string{"/docs", "/openapi.json", "/assets/style.css", "/assets/lib/htmx.LICENSE.txt"} {
		s.get(path)
	}
}

// follow returns the matches of a pattern on a page and on those after it.
func (s site) follow(path string, pattern string) (matches []string) {
	s.t.Helper()
	for path != "" {
		page := s.get(path)
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
			matches = append(matches, html.UnescapeString(match[1]))
		}
		path = ""
		if next := regexp.MustCompile(`rel="next" href="([^"]+)"`).FindStringSubmatch(page); next != nil {
			path = html.UnescapeString(next[1])
		}
	}
	return matches
}

func TestListsFilterAndPage(t *testing.T) {
	s := start(t, servertest.Config{})
	image := s.store("Tile 100%_B04.jp2", fixture.Read(t, fixture.HTLossless))
	s.store("tile b08.jp2", fixture.Read(t, fixture.HTLossy))
	for search, want := range map[string]int{"": 2, "TILE": 2, "b04 tile": 1, "%": 1, "_": 1, `\`: 0, "b04 b08": 0, "\x00": 0, strings.ToUpper(image[:8]): 1,
		"tile til ile ti il le jp2 jp p2 8": 1} {
		if got := s.follow("/images?q="+url.QueryEscape(search), `<b class="name" title="([^"]*)"`); len(got) != want {
			t.Errorf("a search for %q finds %q", search, got)
		}
	}

	var inputs, failed, others []string
	for i := range 130 {
		if inputs = append(inputs, image); i%2 == 1 {
			inputs[i], failed = "missing", append(failed, strconv.Itoa(i))
		} else {
			others = append(others, strconv.Itoa(i))
		}
	}
	mixed, bad := s.submit("stats", inputs...), s.submit("stats", "missing")
	s.get("/v1/jobs/" + mixed + "?wait=60s")
	s.get("/v1/jobs/" + bad + "?wait=60s")
	if got := s.follow("/jobs/"+mixed, `<td class="number muted">(\d+)`); !slices.Equal(got, append(failed, others...)) {
		t.Errorf("the items come as %v", got)
	}
	for state, want := range map[string][]string{"": {bad, mixed}, "failed": {bad}, "succeeded": {mixed}, "running": nil} {
		if got := s.follow("/jobs?state="+state, `<tr id="job-([^"]+)"`); !slices.Equal(got, want) {
			t.Errorf("the jobs in state %q are %v, want %v", state, got, want)
		}
	}
}
