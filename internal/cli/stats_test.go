package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func request(t *testing.T, method, url string, body []byte) []byte {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(body))
	must(t, err)
	answer, err := http.DefaultClient.Do(r)
	must(t, err)
	defer func() { _ = answer.Body.Close() }()
	text, err := io.ReadAll(answer.Body)
	if must(t, err); answer.StatusCode >= 300 {
		t.Fatalf("%s %s: %s", method, url, text)
	}
	return text
}

func parsed[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

type object = map[string]any

func scenes(t *testing.T) map[string][]byte {
	return map[string][]byte{
		"scenes/=a.j2c": fixture.Read(t, fixture.HTLossy), "scenes/b.jp2": fixture.Read(t, fixture.ClassicLossless), "scenes/c/d.jph": fixture.Read(t, fixture.HTTiled),
	}
}

func TestTheNumbersAreTheServers(t *testing.T) {
	files, url := scenes(t), servertest.Start(t, servertest.Config{})
	if len(parsed[struct{ Devices []any }](t, request(t, "GET", url+"/v1/devices", nil)).Devices) == 1 {
		fixture.Need(t, "a Vulkan or Metal adapter", errors.New("none found"))
	}
	inFolder(t, files)
	var inputs []object
	for _, name := range slices.Sorted(maps.Keys(files)) {
		inputs = append(inputs, object{"name": name, "image": parsed[object](t, request(t, "POST", url+"/v1/images", files[name]))["id"]})
	}
	for _, asked := range []map[string]string{
		{"backend": "cpu", "nodata": "0", "percentiles": "2,50,98"},
		{"backend": "gpu", "nodata": "0", "percentiles": "2,50,98"},
		{"backend": "cpu", "expression": "sqrt(b1)", "percentiles": "50", "bins": "4"}, // whose pool takes further passes
		{"backend": "cpu", "zones": "[[0,0,9,9],[5,5,30,30]]"},
	} {
		body, err := json.Marshal(object{"kind": "stats", "inputs": inputs, "options": asked})
		must(t, err)
		job := url + "/v1/jobs/" + parsed[struct{ ID string }](t, request(t, "POST", url+"/v1/jobs", body)).ID
		pooled := parsed[struct{ Pooled object }](t, request(t, "GET", job+"?wait=5m", nil)).Pooled
		args := []string{"stats", "scenes/"}
		for name, value := range asked {
			args = append(args, "--"+name, value)
		}
		if got, want := call(t, 0, append(args, "--format", "csv")...).stdout, request(t, "GET", job+"/items?format=csv", nil); got != string(want) {
			t.Errorf("%v gives\n%s\nand the job\n%s", asked, got, want)
		}
		got := parsed[object](t, []byte(call(t, 0, append(args, "--pooled", "--format", "json")...).stdout))
		for name, want := range pooled {
			if !reflect.DeepEqual(got[name], want) {
				t.Errorf("%v pools %s to %v, and the job to %v", asked, name, got[name], want)
			}
		}
	}
}

type listed struct {
	Index              int
	Image, Name, State string
	Error              struct{ Code, Detail string }
	Result             struct{ Bands []struct{ Sum json.Number } }
}

func itemsOf(t *testing.T, ndjson string) (items []listed) {
	for line := range strings.Lines(ndjson) {
		items = append(items, parsed[listed](t, []byte(line)))
	}
	return items
}

func TestABadFileFailsAlone(t *testing.T) {
	good := fixture.Read(t, fixture.HTTiled)
	archive := zipOf(t, map[string][]byte{"in/a": good, "in/.hidden": nil, "note.txt": []byte("text")})
	inFolder(t, map[string][]byte{"set/a": good, "set/cut": good[:len(good)/2], "set/empty": nil, "set/.git/x": nil, "set/z.zip": archive,
		"cut.zip": archive[:100], "none/.hidden": nil})
	must(t, os.Symlink("../set/a", "set/link"))
	must(t, os.Symlink("..", "set/loop"))
	args := []string{"stats", "set", "missing", "cut.zip", "none", "-"}
	out := callWith(t, t.Context(), good, statusFailed, append(args, "--format", "ndjson")...)
	var got []string
	items := itemsOf(t, out.stdout)
	for i, item := range items {
		if got = append(got, item.Name+" "+cmp.Or(item.Error.Code, item.State)); item.Index != i {
			t.Errorf("item %d has index %d", i, item.Index)
		}
		if item.State == "succeeded" && (item.Image != items[0].Image || !reflect.DeepEqual(item.Result, items[0].Result)) {
			t.Errorf("%+v differs from the same file's %+v", item, items[0])
		}
	}
	want := []string{"set/a succeeded", "set/cut truncated", "set/empty unsupported_format", "set/link succeeded", "set/loop invalid_request",
		"set/z.zip/in/a succeeded", "set/z.zip/note.txt unsupported_format", "missing not_found", "cut.zip malformed", "none not_found", "- succeeded"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	table := callWith(t, t.Context(), good, statusFailed, args...)
	wantPhrases(t, table.stdout, "truncated: ", "--partial=true", "cpu")
	for _, word := range []string{"curl", "upload", "send"} {
		if strings.Contains(table.stdout, word) {
			t.Errorf("a message speaks of %q:\n%s", word, table.stdout)
		}
	}
	whole := parsed[struct{ Items []listed }](t, []byte(callWith(t, t.Context(), good, statusFailed, append(args, "--format", "json")...).stdout))
	if !reflect.DeepEqual(whole.Items, items) {
		t.Errorf("json has %+v, and ndjson %+v", whole.Items, items)
	}
}

func TestManyFilesKeepTheirOrder(t *testing.T) {
	files, kinds := map[string][]byte{}, [][]byte{fixture.Read(t, fixture.Checkerboard), fixture.Read(t, fixture.HTLossy), fixture.Read(t, fixture.HTTiled)}
	const count = 1100 // several batches
	for i := range count {
		files[fmt.Sprintf("%04d", i)] = kinds[i%3]
	}
	items := itemsOf(t, callWith(t, t.Context(), zipOf(t, files), 0, "stats", "-", "--name", "set", "--format", "ndjson").stdout)
	if len(items) != count {
		t.Fatalf("%d items", len(items))
	}
	for i, item := range items {
		if item.Name != fmt.Sprintf("set/%04d", i) || !reflect.DeepEqual(item.Result, items[i%3].Result) || reflect.DeepEqual(item.Result, items[(i+1)%3].Result) {
			t.Fatalf("item %d is %+v", i, item)
		}
	}
}

func TestAPoolReadsStandardInputAgain(t *testing.T) {
	data := fixture.Read(t, fixture.HTLossy)
	args := []string{"stats", "-", "--expression", "sqrt(b1)", "--percentiles", "33", "--format", "json"}
	alone := parsed[struct{ Items []struct{ Result object } }](t, []byte(callWith(t, t.Context(), data, 0, args...).stdout)).Items[0].Result
	pooled := parsed[object](t, []byte(callWith(t, t.Context(), data, 0, append(args, "--pooled")...).stdout))
	if !reflect.DeepEqual(alone["bands"], pooled["bands"]) {
		t.Errorf("the file has %v, and its pool %v", alone["bands"], pooled["bands"])
	}
}

func TestTheTableIsAlignedAndSafe(t *testing.T) {
	board := fixture.Read(t, fixture.Checkerboard)
	inFolder(t, map[string][]byte{"a": board, "b\x1b[2J": board})
	lines := strings.Split(call(t, 0, "stats", ".", "--percentiles", "50").stdout, "\n")
	if got := strings.Fields(lines[1]); strings.Join(got, " ") != "a b1 4096 60000.5 60000 60001 0.5 60000.5 cpu" {
		t.Errorf("the row is %q", got)
	}
	if strings.Contains(lines[2], "\x1b") || strings.Index(lines[0], "band") != strings.Index(lines[1], "b1") || len(lines[1]) != len(lines[2]) {
		t.Errorf("the table is\n%s", strings.Join(lines, "\n"))
	}
}

func TestInfoAndValidate(t *testing.T) {
	files := scenes(t)
	files["cut.jph"] = files["scenes/c/d.jph"][:2000]
	inFolder(t, files)
	image := parsed[object](t, []byte(call(t, 0, "info", "scenes/c/d.jph", "--format", "json").stdout))
	stored := parsed[object](t, request(t, "POST", servertest.Start(t, servertest.Config{})+"/v1/images?name=scenes/c/d.jph", files["scenes/c/d.jph"]))
	for name, value := range image {
		if !reflect.DeepEqual(stored[name], value) {
			t.Errorf("%s is %v, and the server's %v", name, value, stored[name])
		}
	}
	if image["width"] == nil || image["id"] == nil {
		t.Errorf("the image is %v", image)
	}
	if images := parsed[struct{ Images []object }](t, []byte(call(t, statusFailed, "info", ".", "--format", "json").stdout)).Images; len(images) != 4 || images[0]["error"] == nil {
		t.Errorf("the images are %v", images)
	}
	wantPhrases(t, call(t, 0, "info", "scenes").stdout, "jph", "classic")
	if out := call(t, 0, "validate", "scenes").stdout; strings.Count(out, "true") != 3 {
		t.Errorf("three files should be valid:\n%s", out)
	}
	wantPhrases(t, call(t, statusFailed, "validate", "cut.jph", "--format", "csv").stdout, "succeeded,false", "truncated")
}
