package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/server"
)

// A client talks to the real service, which runs in this process with its managed Postgres.
type client struct {
	http.Client
	url      string
	deadline time.Time // of all calls
	stop     func() error
}

func startService(ctx context.Context, data string, backend engine.Backend) (*client, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	config := server.Defaults()
	config.Data, config.Logger = data, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	config.Backend = backend
	config.Share(16 << 30)
	go func() { stopped <- server.Run(ctx, listener, config) }()
	c := &client{url: "http://" + listener.Addr().String(), deadline: time.Now().Add(rowLimit)}
	c.Transport = &http.Transport{MaxIdleConnsPerHost: crowd}
	c.stop = func() error { c.CloseIdleConnections(); cancel(); return <-stopped }
	if err := c.call("GET", "/readyz", nil, nil); err != nil {
		return nil, errors.Join(c.stop(), err)
	}
	return c, nil
}

// call sends the pieces as one body, and reads a JSON answer into answer unless that is nil.
func (c *client) call(method, path string, pieces [][]byte, answer any) error {
	var text bytes.Buffer
	if err := c.fetch(method, path, pieces, &text); err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(text.Bytes(), answer)
}

// fetch replaces what body holds with the answer, so that a buffer which is used again has its pages already.
func (c *client) fetch(method, path string, pieces [][]byte, body *bytes.Buffer) error {
	ctx, cancel := context.WithDeadline(context.Background(), c.deadline)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, nil)
	if err != nil {
		return err
	}
	var readers []io.Reader
	for _, piece := range pieces {
		readers = append(readers, bytes.NewReader(piece))
		request.ContentLength += int64(len(piece))
		request.Body = io.NopCloser(io.MultiReader(readers...))
	}
	response, err := c.Do(request)
	if err != nil {
		return err
	}
	body.Reset()
	_, err = body.ReadFrom(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return err
	}
	if response.StatusCode >= 300 {
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, bytes.TrimSpace(body.Bytes()))
	}
	return nil
}

// unseen gives a codestream a random comment after its SIZ, so that no cache or store has met it.
func unseen(codestream []byte) [][]byte {
	afterSIZ := 4 + binary.BigEndian.Uint16(codestream[4:])
	text := rand.Text()
	comment := slices.Concat([]byte{0xFF, 0x64, 0, byte(4 + len(text)), 0, 1}, []byte(text))
	return [][]byte{codestream[:afterSIZ], comment, codestream[afterSIZ:]}
}

// statistics is the part of a result, or of a job's pooled results, that is checked.
type statistics struct {
	Bands []struct{ Count, Sum int64 }
}

func (s statistics) totals() (samples, sum int64) {
	for _, band := range s.Bands {
		samples, sum = samples+band.Count, sum+band.Sum
	}
	return samples, sum
}

type job struct {
	ID, State string
	Pooled    statistics
}

func statsJob(images []string) [][]byte {
	inputs := make([]map[string]string, len(images))
	for i, id := range images {
		inputs[i] = map[string]string{"image": id}
	}
	body, _ := json.Marshal(map[string]any{"kind": "stats", "inputs": inputs}) // Strings always marshal.
	return [][]byte{body}
}
