package web_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

var updateExamples = flag.Bool("update-examples", false, "write the API reference's example bodies anew")

// Each example of /docs runs through a proxy, which holds the answer to the OpenAPI document.
func TestTheReferenceTellsTheTruth(t *testing.T) {
	if *updateExamples {
		writeExamples(start(t, servertest.Config{}))
		t.Skip("this program still holds the old examples")
	}
	folder, file := t.TempDir(), fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 160, Height: 128, Depth: 8, Components: 3}, func(c, x, y int) int32 { return int32(c + x/2 + y) }), "-n", "3")
	must(t, os.MkdirAll(filepath.Join(folder, "scenes/2024"), 0o755))
	for name, content := range map[string][]byte{"scene.jp2": file, "scenes/2024/scene.jp2": file, "floats": make([]byte, 16),
		"product.zip": zipOf(t, fixture.Product{Date: "2023-06-01"}.Files(t))} {
		must(t, os.WriteFile(filepath.Join(folder, name), content, 0o644))
	}
	s := start(t, servertest.Config{ImportRoot: folder})
	if devices := parse[struct{ Devices []any }](t, s.get("/v1/devices")).Devices; len(devices) < 2 {
		fixture.Need(t, "a GPU or a software adapter, for backend=gpu", errors.New("the server lists only the CPU"))
	}
	document, err := openapi3.NewLoader().LoadFromData([]byte(s.get("/openapi.json")))
	must(t, err)
	for _, name := range []string{"Result", "Image", "Job", "Item", "Device", "Band", "IIIFInfo"} {
		document.Components.Schemas[name].Value.AdditionalProperties.Has = new(false) // so that a field which it lacks shows
	}
	var current atomic.Pointer[routers.Route]
	target, err := url.Parse(s.url)
	must(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ModifyResponse = func(r *http.Response) error {
		body, err := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if route := current.Load(); route != nil && (route.Operation.OperationID != "iiifBase" || r.StatusCode != http.StatusOK) {
			checkAnswer(t, route, r, body)
		}
		return err
	}
	proxy := httptest.NewServer(forward)
	t.Cleanup(proxy.Close)
	page := site{t: t, url: proxy.URL}.get("/docs")
	if !strings.Contains(page, "<code>(b2-b1)/(b2%2Bb1)</code>") {
		t.Error("the example of an expression cannot be pasted into a query")
	}

	examples := referenceExamples{site: s, folder: folder}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			section := regexp.MustCompile(`(?s)id="` + operation.OperationID + `".*?</details>`).FindString(page)
			if section == "" {
				t.Fatalf("/docs lacks %s %s", method, path)
			}
			current.Store(&routers.Route{Spec: document, Path: path, PathItem: item, Method: method, Operation: operation})
			examples.runAll(operation, html.UnescapeString(section))
		}
	}
	s.get("/iiif/3/" + strings.Replace(regexp.MustCompile(`IMAGE;[^<]+`).FindString(page), "IMAGE", s.store("scene.jp2", file), 1) + "/view.json")
	for name, property := range document.Components.Schemas["Options"].Value.Properties {
		value, err := json.Marshal(property.Value.Examples[0])
		must(t, err)
		if !slices.ContainsFunc([]string{"stats", "decode", "validate", "transcode"}, func(kind string) bool {
			status, _, _ := s.call("POST", "/v1/jobs", fmt.Appendf(nil, `{"kind": %q, "inputs": [], "options": {%q: %s}}`, kind, name, value))
			return status == http.StatusAccepted
		}) {
			t.Errorf("no job takes the example of %s, %s", name, value)
		}
	}
}

// referenceExamples runs commands in a folder of files, with fresh images and jobs in place of IMAGE and JOB.
type referenceExamples struct {
	site
	folder string
}

var (
	shownCommand   = regexp.MustCompile(`<code>(curl .*?)</code>`)
	shownParameter = regexp.MustCompile(`<th scope="row"><code>([\w-]+)</code> ?(<span class="muted small">header</span>)?</th><td class="muted">.*?</td><td class="prose">.*?</td><td><code>(.*?)</code></td></tr>`)
	commandsQuery  = regexp.MustCompile(` --data-urlencode \S+| --get|\?[^'\s]+`)
)

// An option whose meaning names a kind of file, or another option, is tried with that.
var (
	filesOfOptions      = map[string]string{"dtype": "floats", "resolution": "product.zip"}
	companionsOfOptions = map[string]string{"compress": "&format=tiff", "resolution": "&bands=B04"}
)

// runAll runs an operation's command, and then the same with each parameter's example, and with that of its body.
func (e referenceExamples) runAll(operation *openapi3.Operation, section string) {
	command, id := shownCommand.FindStringSubmatch(section)[1], operation.OperationID
	answer := e.run(id, command, "scene.jp2")
	if id == "createJob" {
		shown := operation.Responses.Status(http.StatusAccepted).Value.Content["application/json"].Example.(map[string]any)
		equal(e.t, "the state of a new job", shown["state"], parse[map[string]any](e.t, answer)["state"])
	}
	if id == "storeImages" {
		body, err := json.Marshal(operation.RequestBody.Value.Content["application/json"].Example)
		must(e.t, err)
		e.run(id, strings.Replace(command, "-F file=@scene.jp2", "-d '"+string(body)+"'", 1), "scene.jp2")
	}
	bare, tried := commandsQuery.ReplaceAllString(command, ""), 0
	for _, row := range strings.SplitAfter(section, "</tr>") {
		switch p := shownParameter.FindStringSubmatch(row); {
		case p == nil:
			continue
		case p[2] != "":
			e.run(id, bare+" -H '"+p[1]+": "+p[3]+"'", "scene.jp2")
		default:
			e.run(id, bare+"'?"+p[1]+"="+p[3]+companionsOfOptions[p[1]]+"' --globoff", cmp.Or(filesOfOptions[p[1]], "scene.jp2"))
		}
		tried++
	}
	for _, p := range operation.Parameters {
		if p.Value.In != "path" { // Those are in the command.
			tried--
		}
	}
	if tried != 0 {
		e.t.Errorf("%s shows %+d examples more than it has parameters", id, tried)
	}
}

func (e referenceExamples) run(operation, command, file string) (answer string) {
	if strings.Contains(command, "IMAGE") || strings.Contains(command, "JOB") {
		content, err := os.ReadFile(filepath.Join(e.folder, file))
		must(e.t, err)
		query := map[string]string{"floats": "?dtype=float32"}[file]
		stored := parse[struct {
			ID     string
			Stacks []struct{ ID string }
		}](e.t, e.fetch("POST", "/v1/images"+query, content))
		for _, stack := range stored.Stacks {
			stored.ID = stack.ID
		}
		command = strings.ReplaceAll(command, "IMAGE", stored.ID)
		if strings.Contains(command, "JOB") {
			kind := cmp.Or(map[string]string{"pixelsOfItem": "decode", "outputsOfJob": "transcode", "listItems": "validate"}[operation], "stats")
			job := e.submit(kind, stored.ID, "missing")
			e.get("/v1/jobs/" + job + "?wait=60s")
			command = strings.ReplaceAll(command, "JOB", job)
		}
	}
	shell := exec.Command("sh", "-c", strings.ReplaceAll(command, "@scene.jp2", "@"+file)+" --fail --silent --show-error")
	shell.Dir, shell.Env = e.folder, []string{"PATH=" + filepath.Dir(fixture.Tool(e.t, "curl"))}
	output, err := shell.CombinedOutput()
	if err != nil {
		e.t.Errorf("%s: %v: %s", command, err, output)
	}
	return string(output)
}

func checkAnswer(t *testing.T, route *routers.Route, r *http.Response, body []byte) {
	declared := route.Operation.Responses.Status(r.StatusCode)
	if declared == nil || r.Request.Method != route.Method {
		t.Errorf("%s answers %s with %d: %s", route.Operation.OperationID, r.Request.Method, r.StatusCode, body)
		return
	}
	for name := range r.Header {
		if strings.HasPrefix(name, "Subband-") && declared.Value.Headers[name] == nil {
			t.Errorf("%s lacks the header %s", route.Operation.OperationID, name)
		}
	}
	input := &openapi3filter.ResponseValidationInput{RequestValidationInput: &openapi3filter.RequestValidationInput{Request: r.Request, Route: route},
		Status: r.StatusCode, Header: r.Header}
	if err := openapi3filter.ValidateResponse(t.Context(), input.SetBodyBytes(body)); err != nil {
		t.Errorf("%s: %v", route.Operation.OperationID, err)
	}
}

func writeExamples(s site) {
	image := s.store("scene.jp2", []byte(s.get("/assets/sample.j2c")))
	created := s.fetch("POST", "/v1/jobs", []byte(`{"kind": "stats", "inputs": [{"image": "`+image+`"}], "options": {"bands": [1], "nodata": 0}}`))
	job := "/v1/jobs/" + parse[struct{ ID string }](s.t, created).ID
	_, _, problem := s.call("GET", "/v1/images/"+image+"/stats?band=1", nil)
	bodies := map[string]json.RawMessage{"problem": []byte(problem), "newJob": []byte(created), "Job": []byte(s.get(job + "?wait=60s"))}
	_, _, verdict := s.call("POST", "/v1/validate", []byte(s.get("/assets/sample.j2c")))
	bodies["validation"] = []byte(verdict)
	bodies["Item"] = parse[struct{ Items []json.RawMessage }](s.t, s.get(job+"/items")).Items[0]
	devices := parse[struct{ Devices []json.RawMessage }](s.t, s.get("/v1/devices")).Devices
	bodies["devices"] = []byte(`{"devices": [` + string(devices[len(devices)-1]) + "]}")
	for name, path := range map[string]string{"Result": "/v1/images/" + image + "/stats?bands=1&nodata=0&percentiles=2,50,98", "Image": "/v1/images/" + image,
		"IIIFInfo": "/iiif/3/" + image + "/info.json", "IIIFView": "/iiif/3/" + image + "/view.json"} {
		bodies[name] = []byte(strings.ReplaceAll(s.get(path), s.url, "http://localhost:8080"))
	}
	bodies["expression"] = []byte(s.get("/v1/images/" + image + "/stats?expression=(b2-b1)/(b2%2Bb1)&region=0,0,512,512"))
	bodies["cancelledJob"] = []byte(s.fetch("POST", "/v1/jobs/"+s.submit("decode", slices.Repeat([]string{image}, 400)...)+"/cancel", nil))
	text, err := json.MarshalIndent(bodies, "", "  ")
	must(s.t, err)
	must(s.t, os.WriteFile("../api/openapi_examples.json", append(text, '\n'), 0o644))
}
