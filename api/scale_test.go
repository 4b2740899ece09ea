package api_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/testkit/servertest"
)

var benchItems = flag.Int("items", 10_000, "the size of BenchmarkJobScaling's smaller job")

// BenchmarkJobScaling runs a job and one ten times as long, each from its request to its last CSV row.
//
//	go test ./api -run '^$' -bench JobScaling -benchtime 1x
func BenchmarkJobScaling(b *testing.B) {
	base := servertest.Start(b, servertest.Config{})
	var stored page
	call(b, base+"/v1/images", bytes.NewReader(tarOf(b, distinct(b, 256)...)), &stored)
	runJob(b, base, stored.Images, *benchItems/4) // opens the devices and fills the caches
	for b.Loop() {
		shortTime, shortHeap := runJob(b, base, stored.Images, *benchItems)
		longTime, longHeap := runJob(b, base, stored.Images, *benchItems*10)
		b.ReportMetric(shortTime.Seconds(), "short-s")
		b.ReportMetric(longTime.Seconds(), "long-s")
		b.ReportMetric(longTime.Seconds()/shortTime.Seconds(), "time-ratio")
		b.ReportMetric(shortHeap, "short-live-MiB")
		b.ReportMetric(longHeap, "long-live-MiB")
	}
}

// BenchmarkSmallJob is the service's own share of a job: its files are so small that decoding hardly counts.
func BenchmarkSmallJob(b *testing.B) {
	base := servertest.Start(b, servertest.Config{Backend: "cpu"})
	var stored page
	call(b, base+"/v1/images", bytes.NewReader(tarOf(b, distinct(b, 2048)...)), &stored)
	var submitting time.Duration
	for b.Loop() {
		var j job
		start := time.Now()
		call(b, base+"/v1/jobs", jobOver(stored.Images, len(stored.Images)), &j)
		submitting += time.Since(start)
		if call(b, base+"/v1/jobs/"+j.ID+"?wait=1m", nil, &j); j.Done != len(stored.Images) {
			b.Fatalf("job %+v", j)
		}
	}
	b.ReportMetric(submitting.Seconds()*1000/float64(b.N), "submit-ms")
}

// BenchmarkArchive uploads a tar of small files, all new.
func BenchmarkArchive(b *testing.B) {
	archive := tarOf(b, distinct(b, *benchItems)...)
	for b.Loop() {
		b.StopTimer()
		base := servertest.Start(b, servertest.Config{})
		b.StartTimer()
		var stored struct{ Images []struct{ Error *problem } }
		if call(b, base+"/v1/images", bytes.NewReader(archive), &stored); len(stored.Images) != *benchItems || stored.Images[0].Error != nil {
			b.Fatalf("%d entries, the first %+v", len(stored.Images), stored.Images[0])
		}
	}
	b.ReportMetric(float64(b.N**benchItems)/b.Elapsed().Seconds(), "files/s")
}

// jobOver streams the body of a job of n inputs.
func jobOver(images []storedImage, n int) io.Reader {
	body, writer := io.Pipe()
	go func() {
		w := bufio.NewWriter(writer) // It keeps a write's error for Flush.
		_, _ = w.WriteString(`{"kind": "stats", "inputs": [`)
		for i := range n {
			_, _ = fmt.Fprintf(w, `%s{"image": %q}`, ","[:min(i, 1)], images[i%len(images)].ID)
		}
		_, _ = w.WriteString("]}")
		_ = writer.CloseWithError(w.Flush())
	}()
	return body
}

func runJob(b *testing.B, base string, images []storedImage, n int) (elapsed time.Duration, liveMiB float64) {
	start, stop := time.Now(), watchHeap()
	var j job
	call(b, base+"/v1/jobs", jobOver(images, n), &j)
	call(b, base+"/v1/jobs/"+j.ID+"?wait=1h", nil, &j)
	rows := 0
	for lines := bufio.NewScanner(fetch(b, base+"/v1/jobs/"+j.ID+"/items?format=csv", nil)); lines.Scan(); {
		rows++
	}
	if j.Done != n || rows != 1+n*len(j.Pooled.Bands) {
		b.Fatalf("job %+v with %d rows, want %d items", j, rows, n)
	}
	return time.Since(start), stop()
}

func fetch(b *testing.B, url string, body io.Reader) io.Reader {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(b.Context(), method, url, body)
	must(b, err)
	response, err := http.DefaultClient.Do(request)
	must(b, err)
	b.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode >= http.StatusBadRequest {
		b.Fatalf("%s: %s", url, response.Status)
	}
	return response.Body
}

func call(b *testing.B, url string, body io.Reader, answer any) {
	must(b, json.NewDecoder(fetch(b, url, body)).Decode(answer))
}

// watchHeap follows the heap that collections find alive, and stop returns its peak in MiB.
func watchHeap() (stop func() float64) {
	runtime.GC()
	var peak uint64
	var watcher sync.WaitGroup
	stopped := make(chan struct{})
	watcher.Go(func() {
		for live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}; ; {
			metrics.Read(live)
			peak = max(peak, live[0].Value.Uint64())
			select {
			case <-stopped:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() float64 { close(stopped); watcher.Wait(); return float64(peak) / (1 << 20) }
}
