package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/fixture"
)

// TestMain makes this binary the server when a test starts it as one.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_SERVER") != "" {
		main()
		return
	}
	m.Run()
}

type process struct {
	*exec.Cmd
	t    *testing.T
	base string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func command(t *testing.T, data string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, "--listen", "127.0.0.1:0", "--data", data, "--database-url=", "--backend", "cpu")
	cmd.Env = append(os.Environ(), "RUN_AS_SERVER=1")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

func start(t *testing.T, data string) process {
	t.Helper()
	p := process{Cmd: command(t, data), t: t}
	log, writer, err := os.Pipe()
	must(t, err)
	p.Stderr = writer
	must(t, errors.Join(p.Start(), writer.Close()))
	t.Cleanup(func() { _, _ = p.Wait(), log.Close() })
	for lines := bufio.NewScanner(log); lines.Scan(); {
		t.Log(lines.Text())
		if strings.Contains(lines.Text(), "is not installed") {
			fixture.Need(t, "Postgres", errors.New(lines.Text()))
		}
		if _, url, ready := strings.Cut(lines.Text(), "msg=ready url="); ready {
			p.base = url
			return p
		}
	}
	t.Fatalf("the server ended: %v", p.Wait())
	return p
}

type answer struct {
	ID, Job, Image, State string
	Done, Failed          int
	Bands                 []struct{ Sum int64 }
	Pooled                struct{ Bands []struct{ Count, Sum int64 } }
}

func (p process) ask(path string, body []byte) (a answer) {
	p.t.Helper()
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, p.base+path, bytes.NewReader(body))
	must(p.t, err)
	response, err := http.DefaultClient.Do(request)
	must(p.t, err)
	must(p.t, errors.Join(json.NewDecoder(response.Body).Decode(&a), response.Body.Close()))
	if response.StatusCode >= 300 {
		p.t.Fatalf("%s: %s", path, response.Status)
	}
	return a
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestWorkOutlivesKillsAndRestarts(t *testing.T) {
	const items, sum = 3000, 17179607040
	data := filepath.Join(t.TempDir(), "data")
	postgresStopped := func() bool {
		_, err := os.Stat(filepath.Join(data, "postgres", "data", "postmaster.pid"))
		return os.IsNotExist(err)
	}

	p := start(t, data)
	first := p.ask("/v1/stats", fixture.Read(t, fixture.Saturated))
	if out, err := command(t, data).CombinedOutput(); err == nil || !bytes.Contains(out, []byte("already using the data folder")) {
		t.Errorf("a second server: %v, %s", err, out)
	}
	inputs := strings.Repeat(`,{"image": "`+first.Image+`"}`, items)
	job := "/v1/jobs/" + p.ask("/v1/jobs", fmt.Appendf(nil, `{"kind": "stats", "inputs": [%s]}`, inputs[1:])).ID
	var before answer
	eventually(t, "the job starts", func() bool { before = p.ask(job, nil); return before.State != "queued" })
	must(t, p.Process.Kill())
	if before.State != "running" {
		t.Fatalf("the job was %s before the kill, which then proves nothing", before.State)
	}
	eventually(t, "Postgres follows the server", postgresStopped)

	p = start(t, data)
	after := p.ask(job+"?wait=2m", nil)
	if after.State != "succeeded" || after.Done != items || after.Pooled.Bands[0].Sum != items*sum {
		t.Errorf("after the kill: %+v", after)
	}
	must(t, p.Process.Kill())

	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
		p = start(t, data) // The first does not wait for the killed server's Postgres to go.
		if kept := p.ask("/v1/jobs/"+first.Job, nil); kept.Pooled.Bands[0].Sum != sum {
			t.Errorf("the first job: %+v", kept)
		}
		if again := p.ask("/v1/images/"+first.Image+"/stats", nil); again.Bands[0].Sum != sum {
			t.Errorf("the stored image: %+v", again)
		}
		must(t, p.Process.Signal(signal))
		if err := p.Wait(); err != nil || !postgresStopped() {
			t.Errorf("after %v: exit %v, Postgres stopped: %v", signal, err, postgresStopped())
		}
	}
}
