package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var extremes = flag.Duration("extremes", 15*time.Second, "how long TestExtremeShapes sends requests")

// extremeFiles are legal, and each is far beyond the ordinary in one way.
func extremeFiles(t *testing.T) [][]byte {
	tile := fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: 32, Height: 32}), "-n", "2")
	wide := fixture.Blank(1<<15, 1<<13, 1, 1)
	return [][]byte{
		wide[:len(wide)-2], // without EOC, so that opening it reads every packet
		floatCube(4096),
		fixture.Blank(1000, 500, 224, 5),
		fixture.Blank(8, 8, 16384, 0),
		fixture.Blank(1<<22, 64, 1, 0),
		fixture.Blank(1<<27, 64, 1, 0),
		fixture.Blank(16, 1<<22, 1, 3),
		fixture.Blank(12000, 12000, 3, 5),
		fixture.DICOM{Frames: slices.Repeat([][]byte{tile}, 3000)}.Bytes(),
		fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: 1024, Height: 1024, Depth: 12}), "-t", "16,16", "-n", "2"),
		fixture.OpenJPH(t, fixture.Generate(fixture.Spec{Width: 2048, Height: 2048, Depth: 16})),
	}
}

// floatCube is an npy file of 4x4 pixels, whose pooled percentiles take further passes.
func floatCube(bands int) []byte {
	file := fmt.Appendf([]byte("\x93NUMPY\x01\x00\x76\x00"), "%-117s\n", fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (4, 4, %d), }", bands))
	for i := range 16 * bands {
		file = binary.LittleEndian.AppendUint32(file, math.Float32bits(float32(math.Sin(float64(i)))))
	}
	return file
}

// visitor makes one seeded stream of requests.
type visitor struct {
	*node
	random  *rand.Rand
	files   [][]byte
	ids     []string
	answers *tally
}

func pick[T any](v *visitor, choices ...T) T { return choices[v.random.IntN(len(choices))] }

func (v *visitor) statisticsOptions() map[string]string {
	zones := "[" + strings.Repeat("[0,0,9,9],", 20_000) + "[0,0,1,1]]"
	return pick(v, nil, map[string]string{"percentiles": "2,50,98", "nodata": "0"}, map[string]string{"bins": "65536"},
		map[string]string{"grid": "7,7", "bins": "32"}, map[string]string{"grid": "24,24", "bins": "32"}, map[string]string{"grid": "64,64", "categorical": "true"},
		map[string]string{"expression": "sqrt(b1)+shift(b1,200,0,0)", "percentiles": "50"}, map[string]string{"zones": zones})
}

func (v *visitor) pixelOptions() map[string]string {
	return pick(v, nil, map[string]string{"layout": "chw"}, map[string]string{"format": "tiff", "bands": "1"}, map[string]string{"expression": "b1/2"},
		map[string]string{"format": "png", "window": "auto", "frame": "0"}, map[string]string{"format": "jpeg", "window": "auto", "frame": "0"},
		map[string]string{"format": "jph", "frame": "0"}, map[string]string{"format": "tiff", "compress": "zstd"})
}

func asQuery(options map[string]string) string {
	query := url.Values{}
	for name, value := range options {
		query.Set(name, value)
	}
	return "?" + query.Encode()
}

// do reads the answer, or only its start and then nothing for a while. It leaves a request that is merely long.
func (v *visitor) do(method, path string, body []byte) (head []byte) {
	ctx, leave := context.WithTimeout(context.Background(), min(*extremes/2, 20*time.Second))
	defer leave()
	request, err := http.NewRequestWithContext(ctx, method, v.base+path, bytes.NewReader(body))
	must(v.t, err)
	began := time.Now()
	response, err := v.client.Do(request)
	if err == nil {
		defer func() { _ = response.Body.Close() }()
		v.answers.add(response.StatusCode, began)
		if head, err = io.ReadAll(io.LimitReader(response.Body, 1024)); response.StatusCode >= 500 {
			v.t.Errorf("%s %.200s: %d %s", method, path, response.StatusCode, head)
		}
		if len(head) == 1024 && v.random.IntN(3) == 0 {
			time.Sleep(3 * time.Second)
		} else if err == nil {
			_, err = io.Copy(io.Discard, response.Body)
		}
	}
	if err != nil && ctx.Err() == nil {
		v.t.Errorf("%s %.200s: %v", method, path, err)
	}
	return head
}

func (v *visitor) visit() {
	file := v.random.IntN(len(v.files))
	image := "/v1/images/" + v.ids[file]
	switch v.random.IntN(11) {
	case 0:
		v.do("POST", "/v1/stats"+asQuery(v.statisticsOptions()), v.files[file])
	case 1:
		v.do("POST", pick(v, "/v1/decode"+asQuery(v.pixelOptions()), "/v1/validate", "/v1/transcode", "/v1/images"), v.files[file])
	case 2, 3:
		v.do("GET", image+"/stats"+asQuery(v.statisticsOptions()), nil)
	case 4, 5:
		v.do("GET", image+"/pixels"+asQuery(v.pixelOptions()), nil)
	case 6:
		v.do("GET", "/iiif/3/"+v.ids[file]+pick(v, "/full/!256,256/0/default.jpg", "/full/max/90/default.png", "/0,0,512,512/max/0/gray.jpg", "/info.json"), nil)
	case 7:
		v.do("GET", pick(v, "/v1/jobs?limit=10000", "/v1/images?limit=10000", image, image+"/file", "/v1/devices", "/", "/jobs", "/images", "/images/"+v.ids[file]), nil)
	case 8:
		v.fetchPatches(v.ids[file])
	default:
		v.runJob()
	}
}

func (v *visitor) fetchPatches(image string) {
	side, inputs := pick(v, 1, 8, 256, 3000), []map[string]any{}
	for range pick(v, 1, 40, 1000, 20_000) {
		inputs = append(inputs, map[string]any{"image": image, "region": []int{v.random.IntN(8), v.random.IntN(8), side, side}})
	}
	options := pick(v, map[string]any{}, map[string]any{"layout": "chw", "frame": 0}, map[string]any{"expression": "b1/2"}, map[string]any{"window": "auto", "bands": 1})
	options["pad"] = true
	body, err := json.Marshal(map[string]any{"inputs": inputs, "options": options})
	must(v.t, err)
	v.do("POST", "/v1/pixels", body)
}

func (v *visitor) runJob() {
	kind, inputs := pick(v, "stats", "stats", "decode", "validate", "transcode"), []map[string]string{}
	for range pick(v, 1, 2, 3, 300) {
		inputs = append(inputs, map[string]string{"image": pick(v, v.ids...)})
	}
	options := map[string]map[string]string{"stats": v.statisticsOptions(), "decode": v.pixelOptions()}[kind]
	body, err := json.Marshal(map[string]any{"kind": kind, "inputs": inputs, "options": options})
	must(v.t, err)
	id := regexp.MustCompile(`^{"id":"([^"]+)"`).FindSubmatch(v.do("POST", "/v1/jobs", body))
	if id == nil {
		return
	}
	job := "/v1/jobs/" + string(id[1])
	v.do("GET", job+pick(v, "?wait=5s", "/events"), nil)
	var readers sync.WaitGroup
	for _, path := range []string{job + "/items", job + "/items?format=csv", job + "/items?format=ndjson", job + "/outputs", job + "/items/0/pixels", job[3:]} {
		reader := *v
		reader.random = rand.New(rand.NewPCG(v.random.Uint64(), 0))
		readers.Go(func() { reader.do("GET", path, nil) })
	}
	readers.Wait()
	v.want(http.StatusNoContent, "DELETE "+job, nil)
}

// TestExtremeShapes wants every request answered or refused, and all memory given back afterwards.
func TestExtremeShapes(t *testing.T) {
	n, files, answers := startCapped(t, "--memory", "1GiB"), extremeFiles(t), &tally{statuses: map[int]int{}}
	var ids []string
	for _, file := range files {
		ids = append(ids, n.want(http.StatusCreated, "POST /v1/images", file).ID)
	}
	var clients sync.WaitGroup
	end := time.Now().Add(*extremes)
	for client := range uint64(12) {
		v := &visitor{node: n, random: rand.New(rand.NewPCG(*seed, client)), files: files, ids: ids, answers: answers}
		clients.Go(func() {
			for time.Now().Before(end) && !t.Failed() {
				v.visit()
			}
		})
	}
	clients.Wait()
	eventually(t, "all claims are released", func() bool { return n.metric("subband_memory_claimed_bytes") == 0 })
	wantBand(t, "a file afterwards", n.want(http.StatusOK, "POST /v1/stats", fixture.Read(t, fixture.HTTiled)).Bands, firstBand(t, fixture.HTTiled))
	n.stop(syscall.SIGTERM)
	if t.Logf("statuses %v, peak memory %d MiB", answers.statuses, n.peakMemory()>>20); answers.statuses[http.StatusOK] == 0 {
		t.Error("nothing was answered")
	}
}
