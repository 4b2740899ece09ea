package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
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
	events := eventStream{w: w}
	for {
		if err := events.send(job); err != nil || job.Settled() || s.Draining.Err() != nil {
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
	w    http.ResponseWriter
	last string
	sent time.Time
}

func (e *eventStream) send(job store.Job) error {
	data, err := json.Marshal(newJobBody(job))
	switch {
	case err != nil:
	case string(data) != e.last:
		e.last = string(data)
		_, err = fmt.Fprintf(e.w, "data: %s\n\n", data)
	case time.Since(e.sent) > quietLimit:
		_, err = fmt.Fprint(e.w, ": no change\n\n")
	default:
		return nil
	}
	if e.sent = time.Now(); err != nil {
		return err
	}
	return http.NewResponseController(e.w).Flush()
}
