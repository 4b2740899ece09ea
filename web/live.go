package web

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	// livePath begins the path of a page's stream of server-sent events.
	livePath = "/live"
	// connectionPath names the stream of the pages that do not change.
	connectionPath = "/connection"

	refreshInterval = time.Second
	// pulseInterval is a third of the silence that frame.js takes for a lost connection.
	pulseInterval = 5 * time.Second
)

var eventLines = strings.NewReplacer("\r\n", "\ndata: ", "\r", "\ndata: ", "\n", "\ndata: ")

// stream sends a screen's content whenever it changes. Each event is all of it, so a page that
// reconnects has missed nothing. With no loader it sends only its pulse.
func (s *Site) stream(load loader) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Accel-Buffering", "no")
		var last []byte
		var sent time.Time
		for r.Method != http.MethodHead {
			name, data := s.event(r, load)
			if name == "" && bytes.Equal(data, last) {
				name, data = "pulse", nil
			} else {
				last = data
			}
			if name != "pulse" || time.Since(sent) >= pulseInterval {
				sent = time.Now()
				if _, err := fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, eventLines.Replace(string(data))); err != nil {
					return err
				}
				if err := http.NewResponseController(w).Flush(); err != nil {
					return err
				}
			}
			select {
			case <-r.Context().Done():
				return nil
			case <-s.Draining.Done():
				return nil
			case <-time.After(refreshInterval):
			}
		}
		return nil
	}
}

// event has no name if it holds content.
func (s *Site) event(r *http.Request, load loader) (name string, data []byte) {
	if load == nil {
		return "pulse", nil
	}
	shown, err := load(r)
	if err == nil {
		data, err = s.render(r, shown.content)
	}
	if err != nil {
		_, detail := s.Explain(r, err)
		return "trouble", []byte(detail)
	}
	return "", data
}
