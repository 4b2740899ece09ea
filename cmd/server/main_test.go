package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
)

var (
	program     = flag.String("server", "", "the server `program` to test (default: this one)")
	backendFlag = flag.String("backend", "cpu", "the servers' --backend")
)

// TestMain makes this binary the server when a test starts it as one.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_SERVER") != "" {
		main()
	}
	postgrestest.Main(m)
}

// A node is a server's process.
type node struct {
	*exec.Cmd
	t      *testing.T
	log    string // a path
	exited chan struct{}

	base, token string
	client      *http.Client
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// command takes none of the user's settings, so that it reaches nothing but what the test has set up.
func command(t *testing.T, args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(cmp.Or(*program, self), append([]string{"--listen", "127.0.0.1:0", "--backend", *backendFlag}, args...)...)
	cmd.Env = []string{"RUN_AS_SERVER=1", "XDG_DATA_HOME=" + t.TempDir()}
	for _, entry := range os.Environ() {
		if !regexp.MustCompile(`^(SUBBAND_|AWS_|DATABASE_URL|XDG_DATA_HOME)`).MatchString(entry) {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	return cmd
}

// launch does not wait for the server to be ready.
func launch(t *testing.T, cmd *exec.Cmd) *node {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "log")
	must(t, err)
	n := &node{Cmd: cmd, t: t, log: log.Name(), exited: make(chan struct{}),
		client: &http.Client{Timeout: 3 * time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}}
	n.Stderr = log
	must(t, errors.Join(n.Start(), log.Close()))
	go func() { _ = n.Wait(); close(n.exited) }()
	t.Cleanup(func() {
		killed := n.ended() && n.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
		n.signal(syscall.SIGCONT)
		n.stop(syscall.SIGTERM)
		if text := n.logged(); t.Failed() && !killed || strings.Contains(text, "DATA RACE") {
			if stacks := strings.Index(text, "\ngoroutine "); stacks >= 0 { // A crash gives its cause first.
				text = text[:min(len(text), stacks+2000)]
			}
			t.Errorf("the log of process %d ends:\n%s", n.Process.Pid, text[max(0, len(text)-4000):])
		}
	})
	return n
}

func start(t *testing.T, args ...string) *node {
	t.Helper()
	return launch(t, command(t, args...)).ready()
}

var readyLine = regexp.MustCompile(`ready\W+url\W+(http[^\s"]+)`)

func (n *node) ready() *node {
	n.t.Helper()
	eventually(n.t, "the server is ready", func() bool {
		ended, text := n.ended(), n.logged()
		if match := readyLine.FindStringSubmatch(text); match != nil {
			n.base = match[1]
		} else if strings.Contains(text, "is not installed") {
			fixture.Need(n.t, "Postgres", errors.New(text))
		} else if ended {
			n.t.Fatalf("the server ended: %v", n.ProcessState)
		}
		return n.base != ""
	})
	return n
}

func (n *node) ended() bool {
	select {
	case <-n.exited:
		return true
	default:
		return false
	}
}

func (n *node) logged() string {
	text, err := os.ReadFile(n.log)
	must(n.t, err)
	return string(text)
}

func (n *node) signal(signal os.Signal) { _ = n.Process.Signal(signal) } // It may have ended.

func (n *node) stop(signal os.Signal) {
	n.client.CloseIdleConnections()
	n.signal(signal)
	<-n.exited
}

// cluster returns the flags of nodes that share a new database and a blob folder.
func cluster(t *testing.T) (flags []string, databaseURL, blobs string) {
	databaseURL, blobs = postgrestest.SharedDatabase(t), t.TempDir()
	return []string{"--database-url", databaseURL, "--blob-url", "file://" + blobs}, databaseURL, blobs
}

func blobPath(blobs, id string) string { return filepath.Join(blobs, "images", id[:2], id) }

type band struct{ Count, Sum int64 }

// An answer has the members of every body that these tests read.
type answer struct {
	Status                int `json:"-"`
	header                http.Header
	body                  []byte
	ID, Job, Image, State string
	Code, Detail          string
	Index, Done, Failed   int
	Bands                 []band
	Pooled                struct{ Bands []band }
	Result, Error         *answer
	Items, Images         []answer
}

// try makes a request such as "GET /v1/jobs".
func (n *node) try(line string, body []byte) (a answer, err error) {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, n.base+path, bytes.NewReader(body))
	if err != nil {
		return a, err
	}
	request.Header.Set("Authorization", "Bearer "+n.token)
	response, err := n.client.Do(request)
	if err != nil {
		return a, err
	}
	a.Status, a.header = response.StatusCode, response.Header
	a.body, err = io.ReadAll(response.Body)
	_ = json.Unmarshal(a.body, &a) // A body of another shape leaves members empty, which the tests then meet.
	return a, errors.Join(err, response.Body.Close())
}

func (n *node) want(status int, line string, body []byte) answer {
	n.t.Helper()
	a, err := n.try(line, body)
	if err != nil || a.Status != status {
		n.t.Fatalf("%s: status %d, want %d: %v %.500s", line, a.Status, status, err, a.body)
	}
	return a
}

func (n *node) get(path string) answer { n.t.Helper(); return n.want(http.StatusOK, "GET "+path, nil) }

func (n *node) upload(name string) string {
	n.t.Helper()
	return n.want(http.StatusCreated, "POST /v1/images", fixture.Read(n.t, name)).ID
}

// submit returns the new job's path.
func (n *node) submit(kind string, images ...string) string {
	n.t.Helper()
	body := fmt.Appendf(nil, `{"kind": %q, "inputs": [{"image": "%s"}]}`, kind, strings.Join(images, `"}, {"image": "`))
	return "/v1/jobs/" + n.want(http.StatusAccepted, "POST /v1/jobs", body).ID
}

func (n *node) finish(job string, done, failed int) answer {
	n.t.Helper()
	a := n.get(job + "?wait=2m")
	if a.State != "succeeded" || a.Done != done || a.Failed != failed {
		n.t.Fatalf("want %d items done and %d failed: %s", done, failed, a.body)
	}
	return a
}

// metric sums the series that begin with name.
func (n *node) metric(name string) (sum float64) {
	n.t.Helper()
	found := false
	for line := range strings.Lines(string(n.get("/metrics").body)) {
		if fields := strings.Fields(line); strings.HasPrefix(line, name) {
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			must(n.t, err)
			sum, found = sum+value, true
		}
	}
	if !found {
		n.t.Fatalf("/metrics lacks %s", name)
	}
	return sum
}

// awaitReason waits until /readyz gives the reason, or is content if that is empty.
func (n *node) awaitReason(reason string) {
	n.t.Helper()
	eventually(n.t, "/readyz says "+cmp.Or(reason, "ok"), func() bool {
		a, err := n.try("GET /readyz", nil)
		must(n.t, err)
		return (a.Status == http.StatusOK) == (reason == "") && strings.Contains(a.Detail, reason)
	})
}

// firstBand is what a committed file was encoded from.
func firstBand(t *testing.T, name string) band {
	s := fixture.Summarize(fixture.Original(t, name).Bands[0])
	return band{s.Count, s.Sum}
}

func wantBand(t *testing.T, what string, got []band, want band) {
	t.Helper()
	if len(got) == 0 || got[0] != want {
		t.Fatalf("%s has the bands %+v, want first %+v", what, got, want)
	}
}

func (b band) times(n int) band { return band{b.Count * int64(n), b.Sum * int64(n)} }
