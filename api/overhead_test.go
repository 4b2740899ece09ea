package api_test

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// distinctCopies is a tar of a codestream's copies, which a comment tells apart.
func distinctCopies(b *testing.B, stream []byte, first, count int) []byte {
	var archive bytes.Buffer
	w, afterSIZ := tar.NewWriter(&archive), 4+binary.BigEndian.Uint16(stream[4:])
	for i := first; i < first+count; i++ {
		file := slices.Concat(stream[:afterSIZ], fmt.Appendf([]byte{0xFF, 0x64, 0, 12, 0, 1}, "%08d", i), stream[afterSIZ:])
		must(b, w.WriteHeader(&tar.Header{Name: fmt.Sprint(i, ".j2c"), Size: int64(len(file))}))
		_, err := w.Write(file)
		must(b, err)
	}
	must(b, w.Close())
	return archive.Bytes()
}

// BenchmarkJobOfTinyFiles has next to nothing to decode, so it measures what a job costs outside the engine.
// Each job meets its files for the first time.
func BenchmarkJobOfTinyFiles(b *testing.B) {
	const files = 2048
	url := servertest.Start(b, servertest.Config{Backend: "cpu"})
	send := func(method, path string, body []byte, answer any) {
		request, err := http.NewRequestWithContext(b.Context(), method, url+path, bytes.NewReader(body))
		must(b, err)
		response, err := http.DefaultClient.Do(request)
		must(b, err)
		text, err := io.ReadAll(response.Body)
		must(b, errors.Join(err, response.Body.Close(), json.Unmarshal(text, answer)))
	}
	bodies := make([][]byte, b.N)
	for i := range bodies {
		var stored page
		send("POST", "/v1/images", distinctCopies(b, fixture.Blank(8, 8, 3, 0), i*files, files), &stored)
		var inputs []object
		for _, image := range stored.Images {
			inputs = append(inputs, object{"image": image.ID})
		}
		bodies[i], _ = json.Marshal(object{"kind": "stats", "inputs": inputs}) // It holds only strings.
	}
	var creating time.Duration
	b.ReportAllocs()
	b.ResetTimer()
	for _, body := range bodies {
		var j job
		start := time.Now()
		send("POST", "/v1/jobs", body, &j)
		creating += time.Since(start)
		send("GET", "/v1/jobs/"+j.ID+"?wait=60s", nil, &j)
		if j.Done != files || j.Pooled.Bands[2].Sum != files*8*8*128 {
			b.Fatalf("the job ended as %+v", j)
		}
	}
	b.ReportMetric(creating.Seconds()*1000/float64(b.N), "creating-ms/op")
}
