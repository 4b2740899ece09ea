package api_test

import (
	"archive/tar"
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func startAdjusted(t *testing.T, adjust func(*server.Config)) client {
	return start(t, servertest.Config{Adjust: adjust})
}

// stall begins an upload and stops in the middle.
func (c client) stall() net.Conn {
	file := fixture.Read(c.t, fixture.HTLossless)
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.base, "http://"))
	must(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "POST /v1/stats HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(file), file[:len(file)/2])
	must(c.t, err)
	return conn
}

func (c client) answerOn(conn net.Conn) reply {
	request, err := http.NewRequest(http.MethodPost, c.base, nil)
	must(c.t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	must(c.t, err)
	body, err := io.ReadAll(response.Body)
	must(c.t, err)
	must(c.t, response.Body.Close())
	return reply{response, c.t, body}
}

func (c client) awaitMetric(line string) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); !bytes.Contains(c.get("/metrics").body, []byte("\n"+line)); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("/metrics never said %s", line)
		}
	}
}

func TestAdmissionGoesByMemoryAndALeavingClientFreesIt(t *testing.T) {
	c := startAdjusted(t, func(c *server.Config) { c.Memory.Requests = 4000 })
	id := c.upload(fixture.Checkerboard)
	holder := c.stall()
	c.awaitMetric("subband_request_memory_bytes 2000\n")
	r := c.post("/v1/stats", fixture.Read(t, fixture.Checkerboard))
	r.refused(429, "queue_full", "--request-memory")
	equal(t, "Retry-After", r.Header.Get("Retry-After"), "1")
	c.get("/v1/images/" + id + "/stats").status(http.StatusOK)

	must(t, holder.Close())
	c.awaitMetric(`subband_http_requests_total{route="POST /v1/stats",status="499"} 1`)
	c.post("/v1/stats", fixture.Read(t, fixture.Checkerboard)).status(http.StatusOK)
	c.awaitMetric(`subband_errors_total{code="queue_full"} 1`)
}

func TestManyFilesAreStoredInLittleMemory(t *testing.T) {
	c := startAdjusted(t, func(c *server.Config) { c.Memory.Requests = 1 << 20 })
	var archive bytes.Buffer
	files, entries := tar.NewWriter(&archive), make([]part, 8)
	for i := range entries {
		entries[i] = part{"file", fmt.Sprint(i), bytes.Repeat([]byte{byte(i), 1, 2, 3}, 10_000)}
		must(t, files.WriteHeader(&tar.Header{Name: entries[i].filename, Size: 40_000}))
		_, err := files.Write(entries[i].content)
		must(t, err)
	}
	must(t, files.Close())
	stored := as[page](c.post("/v1/images?dtype=float32", archive.Bytes()), http.StatusCreated).Images
	again := as[page](c.postForm("/v1/images?dtype=float32", entries...), http.StatusOK).Images
	if len(stored) != len(entries) || !slices.Equal(stored, again) || len(c.blobs()) != len(entries) {
		t.Errorf("the archive gave %+v, and the form %+v", stored, again)
	}
	c.awaitMetric("subband_request_memory_bytes 0\n")
}

func TestASlowClientIsDropped(t *testing.T) {
	c := startAdjusted(t, func(c *server.Config) { c.ClientTimeout = 500 * time.Millisecond })
	conn := c.stall()
	go func() { // A trickle does not count as progress.
		for _, err := conn.Write([]byte{0}); err == nil; _, err = conn.Write([]byte{0}) {
			time.Sleep(200 * time.Millisecond)
		}
	}()
	c.answerOn(conn).refused(408, "invalid_request", "--client-timeout")
	c.wantEmpty()
}

func TestTimePerRequest(t *testing.T) {
	c := startAdjusted(t, func(c *server.Config) { c.MaxRequestTime = 2 * time.Second })
	c.answerOn(c.stall()).refused(413, "too_large", "--max-request-time")
}

func TestRetentionEmptiesTheServer(t *testing.T) {
	c := startAdjusted(t, func(c *server.Config) { c.Keep.Jobs, c.Keep.Images = time.Second, time.Second })
	c.post("/v1/stats", fixture.Read(t, fixture.Checkerboard)).status(http.StatusOK)
	pattern := filepath.Join(c.BlobFolder, "images", "*", "*")
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if files, _ := filepath.Glob(pattern); len(files)+len(as[page](c.get("/v1/jobs"), http.StatusOK).Jobs) == 0 {
			break
		}
	}
	c.wantEmpty()
}

func TestLimitsOfJobs(t *testing.T) {
	c := startAdjusted(t, func(c *server.Config) { c.Role, c.MaxItems, c.MaxQueuedItems = server.API, 2, 2 })
	input := object{"image": c.upload(fixture.Checkerboard)}
	c.post("/v1/jobs", []byte(`{"kind": "stats", "inputs": [{}, {}, {}]}`)).refused(413, "too_large", "--max-items")
	waiting := c.submit("stats", nil, input, input)
	c.post("/v1/jobs", fmt.Appendf(nil, `{"kind": "stats", "inputs": [{"image": %q}]}`, input["image"])).refused(429, "queue_full", "--max-queued-items")
	c.post("/v1/jobs/"+waiting.ID+"/cancel", nil).status(http.StatusOK)
	c.submit("stats", nil, input)
}
