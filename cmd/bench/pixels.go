package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"
)

// pixelsTarget is the most that fetching pixels may take, as a multiple of its yardstick.
const pixelsTarget = 1.5

// timePixels prints the rows that bring decoded pixels to a client.
func timePixels(ctx context.Context, s settings, out io.Writer) error {
	slices, err := newYardstick(ctx, s.folder, "classic-slices")
	if err != nil {
		return err
	}
	frames, err := newYardstick(ctx, s.folder, "ht-frames")
	if err != nil {
		return err
	}
	frames.paths, frames.files = frames.paths[:1], frames.files[:1]
	if frames.peerTiming, err = timePeer(ctx, frames.fileSet, runtime.GOMAXPROCS(0)); err != nil {
		return err
	}
	bare, err := slices.timeInEngine(ctx, s)
	if err != nil {
		return err
	}
	return withService(ctx, s, s.serverBackend(), out, func(b *serviceBench) error {
		b.row("pixels, by "+bare.device, "target", "measured")
		return errors.Join(b.slicesAsOneArray(slices, bare.cold), b.frameAsNPY(ctx, frames))
	})
}

// timingWatcher keeps the server's own account of the last answer that had one.
type timingWatcher struct {
	http.RoundTripper
	last string
}

func (w *timingWatcher) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := w.RoundTripper.RoundTrip(r)
	if err == nil {
		w.last = fmt.Sprintf("%s, cache %s, %s", response.Header.Get("Subband-Backend"), response.Header.Get("Subband-Cache"), response.Header.Get("Server-Timing"))
	}
	return response, err
}

// fetchPixels times a request for 16-bit samples, and checks their sum. It also gives the server's account of its time.
func (b *serviceBench) fetchPixels(y yardstick, method, path string, body []byte, answer *bytes.Buffer) (took time.Duration, account string, err error) {
	watcher := &timingWatcher{RoundTripper: b.Transport}
	watched := *b.client
	watched.Transport = watcher
	var pieces [][]byte
	if body != nil {
		pieces = [][]byte{body}
	}
	runtime.GC()
	if took, err = timed(func() error { return watched.fetch(method, path, pieces, answer) }); err != nil {
		return 0, "", err
	}
	data, sum := samplesOfNPY(answer.Bytes()), int64(0)
	for i := 0; i < len(data); i += 2 {
		sum += int64(binary.LittleEndian.Uint16(data[i:]))
	}
	return took, watcher.last, y.checkSum(sum, y.sum, int64(len(data)/2))
}

func samplesOfNPY(file []byte) []byte { return file[10+binary.LittleEndian.Uint16(file[8:]):] }

func pixelsRequest(inputs []map[string]any) []byte {
	body, _ := json.Marshal(map[string]any{"inputs": inputs}) // Strings and numbers always marshal.
	return body
}

// serveFromMemory answers every request with data, and does nothing else.
func serveFromMemory(data []byte) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = w.Write(data) // The client reports a failure.
	}))
}

// timeBareServing fetches a copy of an answer into the same buffer, from a server that has it in memory.
func (b *serviceBench) timeBareServing(answer *bytes.Buffer) (time.Duration, error) {
	server := serveFromMemory(bytes.Clone(answer.Bytes()))
	defer server.Close()
	bare := &client{Client: *server.Client(), url: server.URL}
	return b.bestOf(func() (time.Duration, error) {
		bare.deadline = b.deadline
		return timed(func() error { return bare.fetch("GET", "/", nil, answer) })
	})
}

// slicesAsOneArray stores the slices anew for each round, so that no cache has met them.
func (b *serviceBench) slicesAsOneArray(slices yardstick, engineTime time.Duration) error {
	var answer bytes.Buffer
	var body []byte
	var account string
	fetch := func() (took time.Duration, err error) {
		took, account, err = b.fetchPixels(slices, "POST", "/v1/pixels", body, &answer)
		return took, err
	}
	cold, err := b.bestOf(func() (time.Duration, error) {
		images, err := b.upload(slices.files)
		if err != nil {
			return 0, err
		}
		inputs := make([]map[string]any, len(images))
		for i, id := range images {
			inputs[i] = map[string]any{"image": id}
		}
		body, b.deadline = pixelsRequest(inputs), time.Now().Add(rowLimit)
		return fetch()
	})
	if err != nil {
		return err
	}
	coldAccount := account
	warm, err := b.bestOf(fetch)
	if err != nil {
		return err
	}
	serving, err := b.timeBareServing(&answer)
	if err != nil {
		return err
	}
	b.ratioRow(fmt.Sprint(len(slices.files), " new slices as one array"), pixelsTarget, cold, engineTime+serving)
	b.row("  the yardstick", "", fmt.Sprintf("the engine %.1f ms, serving %d MiB %.1f ms", milliseconds(engineTime), answer.Len()>>20, milliseconds(serving)))
	b.row("  the last round, by the server", "", coldAccount)
	b.row("  the same slices again", "", fmt.Sprintf("%.1f ms; %s", milliseconds(warm), account))
	return nil
}

// frameAsNPY sets a stored frame beside as many bytes from memory: through this program's client, and through curl if there is one.
func (b *serviceBench) frameAsNPY(ctx context.Context, frame yardstick) error {
	b.deadline = time.Now().Add(rowLimit)
	images, err := b.upload(frame.files)
	if err != nil {
		return err
	}
	var answer bytes.Buffer
	var account string
	path := "/v1/images/" + images[0] + "/pixels"
	took, err := b.bestOf(func() (took time.Duration, err error) {
		took, account, err = b.fetchPixels(frame, "GET", path, nil, &answer)
		return took, err
	})
	if err != nil {
		return err
	}
	serving, err := b.timeBareServing(&answer)
	if err != nil {
		return err
	}
	b.ratioRow("one of ht-frames as npy, to serving", pixelsTarget, took, serving)
	b.row("  the last round, by the server", "", account)
	if _, err := exec.LookPath("curl"); err != nil {
		b.row("  the same through curl", "", "left out: curl is not installed")
		return nil
	}
	server := serveFromMemory(answer.Bytes())
	defer server.Close()
	took, ourErr := b.bestOf(func() (time.Duration, error) { return timeCurl(ctx, b.url+path, answer.Len()) })
	serving, bareErr := b.bestOf(func() (time.Duration, error) { return timeCurl(ctx, server.URL, answer.Len()) })
	if err := errors.Join(ourErr, bareErr); err != nil {
		return err
	}
	b.ratioRow("  the same through curl", pixelsTarget, took, serving)
	return nil
}

// timeCurl gives curl's own time for a transfer, which leaves out its start.
func timeCurl(ctx context.Context, url string, wantBytes int) (time.Duration, error) {
	var seconds float64
	var got int
	arguments := []string{"--silent", "--show-error", "--fail", "--noproxy", "*", "--output", os.DevNull, "--write-out", "%{time_total} %{size_download}", url}
	if err := scanTimer(ctx, "curl", arguments, "%f %d", &seconds, &got); err != nil {
		return 0, err
	}
	if got != wantBytes {
		return 0, fmt.Errorf("curl got %d bytes of %d", got, wantBytes)
	}
	return time.Duration(seconds * float64(time.Second)), nil
}
