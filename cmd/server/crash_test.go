package main

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestWorkOutlivesKillsOfTheServerAndItsPostgres(t *testing.T) {
	t.Parallel()
	const items = 600
	data := filepath.Join(t.TempDir(), "data")
	pidFile := filepath.Join(data, "postgres", "data", "postmaster.pid")
	postgresStopped := func() bool { _, err := os.Stat(pidFile); return os.IsNotExist(err) }
	want := firstBand(t, fixture.Checkerboard)

	n := start(t, "--data", data)
	first := n.want(http.StatusOK, "POST /v1/stats", fixture.Read(t, fixture.HTLossless))
	if out, err := command(t, "--data", data).CombinedOutput(); err == nil || !bytes.Contains(out, []byte("already using the data folder")) {
		t.Errorf("a second server: %v, %s", err, out)
	}
	id := n.upload(fixture.Checkerboard)
	trap := setTrap(t, filepath.Join(data, "blobs"), id)
	job := n.submit("stats", slices.Repeat([]string{id}, items)...)
	trap.await()
	n.stop(syscall.SIGKILL)
	eventually(t, "Postgres follows the server", postgresStopped)

	n = start(t, "--data", data)
	wantBand(t, "the interrupted job", n.finish(job, items, 0).Pooled.Bands, want.times(items))

	job = n.submit("stats", slices.Repeat([]string{id}, items)...)
	text, err := os.ReadFile(pidFile)
	must(t, err)
	pid, err := strconv.Atoi(strings.Fields(string(text))[0])
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	eventually(t, "Postgres is restarted", func() bool { return strings.Contains(n.logged(), "restarting the managed Postgres") })
	n.awaitReason("")
	eventually(t, "requests are answered", func() bool { a, _ := n.try("GET "+job+"?wait=1m", nil); return a.State == "succeeded" })
	wantBand(t, "the job that lost its Postgres", n.finish(job, items, 0).Pooled.Bands, want.times(items))
	n.stop(syscall.SIGKILL)

	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
		n = start(t, "--data", data) // The first does not wait for the killed server's Postgres to go.
		wantBand(t, "the first job", n.get("/v1/jobs/"+first.Job).Pooled.Bands, firstBand(t, fixture.HTLossless))
		wantBand(t, "the first image", n.get("/v1/images/"+first.Image+"/stats").Bands, firstBand(t, fixture.HTLossless))
		if n.stop(signal); !n.ProcessState.Success() || !postgresStopped() {
			t.Errorf("after %v: %v, Postgres stopped: %v", signal, n.ProcessState, postgresStopped())
		}
	}
}

func TestAnItemThatKillsTheProcessFailsByName(t *testing.T) {
	t.Parallel()
	flags, _, blobs := cluster(t)
	front := start(t, append(flags, "--role", "api")...)
	good, deadly := front.upload(fixture.Checkerboard), front.upload(fixture.HTLossless)
	trap := setTrap(t, blobs, deadly)
	job := front.submit("stats", good, deadly, good)

	kills, worker := 0, start(t, flags...)
	eventually(t, "the job ends", func() bool {
		if trap.sprung() {
			worker.stop(syscall.SIGKILL)
			trap.release()
			trap = setTrap(t, blobs, deadly)
			kills, worker = kills+1, start(t, flags...)
		}
		return front.get(job).State == "succeeded"
	})
	wantBand(t, "the job", front.finish(job, 2, 1).Pooled.Bands, firstBand(t, fixture.Checkerboard).times(2))
	if item := front.get(job + "/items").Items[1]; kills != 7 || !strings.Contains(item.Error.Detail, deadly) {
		t.Errorf("after %d kills, want 2 with its chunk and 5 alone: %+v", kills, item.Error)
	}
}

func TestSIGTERMLetsARequestFinish(t *testing.T) {
	t.Parallel()
	flags, _, _ := cluster(t)
	n, file := start(t, flags...), fixture.Read(t, fixture.HTLossless)
	body, sender := io.Pipe()
	status := make(chan string, 1)
	go func() {
		if response, err := n.client.Post(n.base+"/v1/stats", "", body); err != nil {
			status <- err.Error()
		} else {
			status <- response.Status
			_ = response.Body.Close()
		}
	}()
	_, err := sender.Write(file[:100])
	must(t, err)
	eventually(t, "the request is admitted", func() bool { return n.metric("subband_request_memory_bytes") > 0 })
	n.signal(syscall.SIGTERM)
	eventually(t, "the server is stopping", func() bool { return strings.Contains(n.logged(), "msg=stopping") })
	_, err = sender.Write(file[100:])
	must(t, errors.Join(err, sender.Close()))
	<-n.exited
	if got := <-status; got != "200 OK" || !n.ProcessState.Success() {
		t.Errorf("the request got %s, and the server ended with %v", got, n.ProcessState)
	}
}
