package web_test

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// sendForm posts the form of a job, whose fields are written as a query.
func (s site) sendForm(query string) (answer string) {
	fields, err := url.ParseQuery(query)
	must(s.t, err)
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name := range fields {
		create := form.CreateFormField
		if name == "zones" {
			create = func(name string) (io.Writer, error) { return form.CreateFormFile(name, "zones.geojson") }
		}
		part, err := create(name)
		must(s.t, err)
		_, err = part.Write([]byte(fields.Get(name)))
		must(s.t, err)
	}
	must(s.t, form.Close())
	_, answer = s.callWith(http.Header{"Content-Type": {form.FormDataContentType()}, "Subband-Page": {"true"}}, "POST", "/jobs", body.Bytes())
	return answer
}

func (s site) runForm(query string) job {
	s.t.Helper()
	answer := s.sendForm(query)
	if parse[job](s.t, answer).ID == "" {
		s.t.Fatalf("%s: %s", query, answer)
	}
	return parse[job](s.t, s.get("/v1/jobs/"+parse[job](s.t, answer).ID+"?wait=60s"))
}

func TestTheFormOfAJob(t *testing.T) {
	const most = 120
	s := start(t, servertest.Config{Adjust: func(c *server.Config) { c.MaxItems = most }})
	files, blank := map[string][]byte{}, tile(t, 0)
	for i := range most {
		files[fmt.Sprintf("100%%_tiles/%03d", i)] = fmt.Appendf(bytes.Clone(blank), "%d", i/2) // Each has a twin.
	}
	s.fetch("POST", "/v1/images", zipOf(t, files))
	red, green := s.store("100 x tiles", tile(t, 10)), s.store("green", tile(t, 30))

	search := "kind=validate&q=" + url.QueryEscape("100%_")
	all := s.runForm(search + "&key=1")
	equal(t, "the files of more than a page", all.Total, most)
	equal(t, "the job of the same form", s.runForm(search+"&key=1").ID, all.ID)
	if s.runForm(search+"&key=2").ID == all.ID || s.runForm(search+"&key=1&backend=cpu").ID == all.ID {
		t.Error("another form, or a changed one, starts no job")
	}
	equal(t, "a search by id", s.names(s.runForm("kind=stats&q="+red[:8])), "100 x tiles")

	for query, want := range map[string]string{
		"kind=stats&q=":                                   "at most 120 files",
		"kind=stats&q=nothing":                            "no file to run the job on",
		"kind=stats":                                      "no file to run the job on",
		"kind=stats&picks=[":                              "reload the page",
		"kind=other&q=green":                              "choose a kind",
		"kind=stats&job=none":                             "under Jobs",
		"kind=stats&q=green&mask=b1+100":                  "mask",
		"kind=stats&q=green&zones=":                       "zones",
		"kind=stats&q=green&zones={":                      "zones",
		"kind=stats&q=green&rescale=true&scale=2":         "“Units: the file’s own”",
		"kind=stats&mask=" + strings.Repeat("b", 200_000): "shorten",
	} {
		if answer := s.sendForm(query); !strings.Contains(answer, want) || !strings.Contains(answer, `"detail"`) || forProgramsOnly.MatchString(answer) {
			t.Errorf("%.80s gives %s", query, answer)
		}
	}

	// A program's job runs again with all that its inputs had of their own.
	program := s.finished(`{"kind": "stats", "options": {"nodata": 0, "zones": [[0,0,2,2]]}, "inputs": [{"image": %q, "name": "own", "nodata": null, "scale": 2},
		{"images": {"r": %[1]q, "g": {"image": %q, "offset": 5}}, "expression": "g-r", "zones": [[0,1,1,1]]}, {"image": %[2]q, "zones": null}]}`, red, green)
	sums := func(j job) (list string) {
		for _, item := range parse[struct{ Items []struct{ Result result } }](t, s.get("/v1/jobs/"+j.ID+"/items")).Items {
			list += fmt.Sprint(item.Result.Bands[0]["sum"], "/", item.Result.Bands[0]["count"], " ")
		}
		return list
	}
	equal(t, "the sums", sums(program), "40/4 25/1 7200/240 ")
	again := s.runForm("kind=stats&nodata=0&keep_zones=true&job=" + program.ID)
	equal(t, "the sums again", sums(again)+s.names(again), sums(program)+s.names(program))
	equal(t, "the sums with changes", sums(s.runForm("kind=stats&job="+program.ID)), "4800/256 25/1 7200/256 ")
	if page := s.get("/jobs/" + program.ID); !strings.Contains(page, "No-data value: the default") || !strings.Contains(page, "Band maths: g-r") {
		t.Errorf("the page lacks the items' own options: %s", page)
	}
	if answer := s.sendForm("kind=validate&job=" + program.ID); !strings.Contains(answer, "combine several images") {
		t.Error(answer)
	}

	// Products of two dates are two, though their files are the same. File by file, each band counts under each of its names.
	for _, date := range []string{"2023-06-01", "2023-06-11"} {
		s.fetch("POST", "/v1/images", zipOf(t, fixture.Product{Date: date, Level1C: true}.Files(t)))
	}
	equal(t, "the products", s.names(s.runForm("kind=stats&q=B04")), "S2A_MSI_2023-06-01.SAFE S2A_MSI_2023-06-11.SAFE")
	bands := s.names(s.runForm("kind=stats&q=.SAFE&members=true"))
	equal(t, "their bands", [2]int{strings.Count(bands, "06-01.SAFE/"), strings.Count(bands, "06-11.SAFE/")}, [2]int{3, 3})

	// Series that share a slice would count it twice, unless a third holds them both.
	storeSeries := func(folder string, positions ...float64) {
		slices := map[string][]byte{}
		for _, z := range positions {
			slices[fmt.Sprint("lung/", folder, "/", z)] = fixture.Slice{Z: z, Value: 1024, Coding: "classic"}.Bytes(t)
		}
		s.fetch("POST", "/v1/images", zipOf(t, slices))
	}
	storeSeries("upper", 1, 2)
	storeSeries("lower", 2, 3)
	if answer := s.sendForm("kind=stats&q=lung"); !strings.Contains(answer, "would count twice") {
		t.Error(answer)
	}
	equal(t, "their files", s.names(s.runForm("kind=stats&q=lung&members=true")), "lung/lower/2 lung/lower/3 lung/upper/1 lung/upper/2")
	equal(t, "the series that are decoded", s.runForm("kind=decode&q=lung").Total, 2)
	storeSeries("all", 1, 2, 3)
	equal(t, "the whole series", s.names(s.runForm("kind=stats&q=lung")), "lung/all")

	// A series is in its units by default, and a lone slice is not.
	s.store("lung/lone", fixture.Slice{Series: "1.2", Value: 1024}.Bytes(t))
	for query, want := range map[string]bool{"": true, "&rescale=true": false, "&rescale=false": false} {
		equal(t, "the warning with "+query, strings.Contains(s.get("/jobs/"+s.runForm("kind=stats&q=lung"+query).ID), "mixed_units"), want)
	}

	// A job of any kind tells the warnings of all its items, until their images are deleted.
	var cut [2]string
	for i := range cut {
		file := tile(t, int32(50+i))
		cut[i] = s.create("/v1/images?partial=true", file[:len(file)-8])
	}
	decoded := s.finished(`{"kind": "decode", "options": {"partial": true}, "inputs": [%s {"image": %q}, {"image": %q}]}`,
		strings.Repeat(`{"image": "`+red+`"},`, 50), cut[0], cut[1])
	for i, want := range []string{"In 2 items", "In 1 item", ""} {
		equal(t, "the warning", regexp.MustCompile(`In \d+ items?`).FindString(s.get("/jobs/"+decoded.ID)), want)
		if want != "" {
			s.fetch("DELETE", "/v1/images/"+cut[i], nil)
		}
	}

	// A single request runs again too.
	single := parse[struct{ Job string }](t, s.fetch("POST", "/v1/stats?name=one&nodata=0&bands=b1", tile(t, 10))).Job
	equal(t, "its options", string(parse[job](t, s.get("/v1/jobs/"+single)).Options), `{"bands":["b1"],"nodata":0}`)
	if page := s.get("/jobs/new?job=" + single); !strings.Contains(page, `name="nodata" value="0"`) || !strings.Contains(page, `name="bands" value="b1"`) {
		t.Errorf("the form lacks its options: %s", page)
	}
	equal(t, "its sum without them", sums(s.runForm("kind=stats&job="+single)), "2400/256 ")
}
