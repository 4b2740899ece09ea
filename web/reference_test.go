package web_test

import (
	"bytes"
	"encoding/json"
	"flag"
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

// Each command of /docs runs through a proxy, which holds the answer to the OpenAPI document.
func TestTheReferenceTellsTheTruth(t *testing.T) {
	s := start(t, servertest.Config{})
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

	folder, file := t.TempDir(), fixture.Read(t, fixture.HTLossless)
	must(t, os.WriteFile(filepath.Join(folder, "scene.jp2"), file, 0o644))
	kinds := map[string]string{"pixelsOfItem": "decode", "outputsOfJob": "transcode", "deleteJob": "stats", "getJob": "stats", "watchJob": "stats", "cancelJob": "validate", "listItems": "validate"}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			id := s.store("scene.jp2", file)
			if kind := kinds[operation.OperationID]; kind != "" {
				id = s.submit(kind, id, "missing")
				s.get("/v1/jobs/" + id + "?wait=60s")
			}
			command := regexp.MustCompile(`(?s)id="` + operation.OperationID + `".*?<code>(curl .*?)</code>`).FindStringSubmatch(page)
			if command == nil {
				t.Fatalf("/docs lacks %s %s", method, path)
			}
			current.Store(&routers.Route{Spec: document, Path: path, PathItem: item, Method: method, Operation: operation})
			line := strings.ReplaceAll(html.UnescapeString(command[1]), "ID", id)
			if operation.OperationID == "listItems" {
				line = strings.Replace(line, "=csv", "=json", 1)
			}
			shell := exec.Command("sh", "-c", line+" --fail --silent --show-error")
			shell.Dir, shell.Env = folder, []string{"PATH=" + filepath.Dir(fixture.Tool(t, "curl"))}
			if output, err := shell.CombinedOutput(); err != nil {
				t.Errorf("%s: %v: %s", line, err, output)
			}
		}
	}
	if *updateExamples {
		writeExamples(start(t, servertest.Config{}))
	}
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
	job := "/v1/jobs/" + s.create("/v1/jobs", []byte(`{"kind": "stats", "inputs": [{"image": "`+image+`"}], "options": {"bands": [1]}}`))
	_, _, problem := s.call("GET", "/v1/images/"+image+"/stats?band=1", nil)
	bodies := map[string]json.RawMessage{"problem": []byte(problem), "Job": []byte(s.get(job + "?wait=60s"))}
	_, _, verdict := s.call("POST", "/v1/validate", []byte(s.get("/assets/sample.j2c")))
	bodies["validation"] = []byte(verdict)
	bodies["Item"] = parse[struct{ Items []json.RawMessage }](s.t, s.get(job+"/items")).Items[0]
	devices := parse[struct{ Devices []json.RawMessage }](s.t, s.get("/v1/devices")).Devices
	bodies["devices"] = []byte(`{"devices": [` + string(devices[len(devices)-1]) + "]}")
	for name, path := range map[string]string{"Result": "/v1/images/" + image + "/stats?bands=1&nodata=0&percentiles=2,50,98", "Image": "/v1/images/" + image,
		"IIIFInfo": "/iiif/3/" + image + "/info.json", "IIIFView": "/iiif/3/" + image + "/view.json"} {
		bodies[name] = []byte(strings.ReplaceAll(s.get(path), s.url, "http://localhost:8080"))
	}
	text, err := json.MarshalIndent(bodies, "", "  ")
	must(s.t, err)
	must(s.t, os.WriteFile("../api/openapi_examples.json", append(text, '\n'), 0o644))
}
