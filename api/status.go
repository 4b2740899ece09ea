package api

import (
	"context"
	"net/http"
	"time"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
)

func (s *server) healthz(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

func (s *server) readyz(w http.ResponseWriter, r *http.Request) error {
	if s.Draining.Err() != nil {
		return fault.New(fault.Unavailable, "the server is stopping")
	}
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if err := s.Store.Ping(ctx); err != nil {
		return err
	}
	return s.healthz(w, r)
}

func (s *server) scrape(w http.ResponseWriter, r *http.Request) error {
	if err := s.authorize(w, r); err != nil {
		return err
	}
	s.Metrics.ServeHTTP(w, r)
	return nil
}

func (s *server) listDevices(w http.ResponseWriter, _ *http.Request, _ options.Set) error {
	return writeJSON(w, http.StatusOK, map[string]any{"devices": s.Engine.Devices()})
}
