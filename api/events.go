package api

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/store"
)

const (
	eventInterval = 250 * time.Millisecond
	// quietLimit is within the idle timeouts of common proxies.
	quietLimit = 15 * time.Second
)

// streamEvents sends the job as it stands, and again whenever it changes, until it is final.
// Each event is the whole job, so a client that reconnects has missed nothing.
func (s *server) streamEvents(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	job, err := s.Store.Job(r.Context(), pathID(r))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	if r.Method == http.MethodHead {
		return nil
	}
	events := eventStream{server: s, w: w}
	for {
		if err := events.send(r.Context(), job); err != nil || job.Settled() || s.Draining.Err() != nil {
			return err
		}
		patience, cancel := context.WithTimeout(s.Draining, eventInterval)
		job, err = s.Runner.Wait(r.Context(), job.ID, patience.Done())
		cancel()
		if err != nil {
			return err
		}
	}
}

type eventStream struct {
	*server
	w    http.ResponseWriter
	last [sha256.Size]byte // of the job as it was read
	sent time.Time
}

func (e *eventStream) send(ctx context.Context, job store.Job) error {
	read, err := json.Marshal([]any{newJobBody(job), job.UnreadPooledBytes})
	switch digest := sha256.Sum256(read); {
	case err != nil:
	case digest != e.last:
		e.last, err = digest, e.sendData(ctx, job)
	case time.Since(e.sent) > quietLimit:
		_, err = io.WriteString(e.w, ": no change\n\n")
	default:
		return nil
	}
	if e.sent = time.Now(); err != nil {
		return err
	}
	return http.NewResponseController(e.w).Flush()
}

func (e *eventStream) sendData(ctx context.Context, job store.Job) error {
	line, err := e.spoolJob(ctx, job)
	if err != nil {
		return err
	}
	defer line.Discard()
	_, err = io.Copy(e.w, io.MultiReader(strings.NewReader("data: "), readStaged(line), strings.NewReader("\n")))
	return err
}
