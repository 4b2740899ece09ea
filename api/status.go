package api

import (
	"context"
	"net/http"
	"time"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/options"
	"github.com/subband-dev/subband/web"
)

const recentJobs = 20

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

func (s *server) listDevices(w http.ResponseWriter, _ *http.Request, _ options.Set) error {
	return writeJSON(w, http.StatusOK, map[string]any{"devices": s.Engine.Devices()})
}

func (s *server) dashboard(pages http.Handler) http.HandlerFunc {
	return s.serve(func(w http.ResponseWriter, r *http.Request) error {
		if err := s.authorizeBrowser(w, r); err != nil {
			return err
		}
		page := &pageWriter{ResponseWriter: w}
		if pages.ServeHTTP(page, r); page.missing {
			return notFound(w, r)
		}
		return nil
	})
}

// pageWriter holds back the dashboard's own 404, so that a problem can take its place.
type pageWriter struct {
	http.ResponseWriter
	missing bool
}

func (p *pageWriter) WriteHeader(status int) {
	if p.missing = status == http.StatusNotFound; !p.missing {
		p.ResponseWriter.WriteHeader(status)
	}
}

func (p *pageWriter) Write(data []byte) (int, error) {
	if p.missing {
		return len(data), nil
	}
	return p.ResponseWriter.Write(data)
}

func (s *server) snapshot(ctx context.Context) (snapshot web.Snapshot, err error) {
	snapshot.Totals = web.Totals(s.Engine.Totals())
	for _, d := range s.Engine.Devices() {
		c := d.Cache
		snapshot.Devices = append(snapshot.Devices, web.Device{Name: d.Name, Kind: d.Kind, Health: d.Health,
			Memory: web.Memory{Budget: d.Memory.Budget, Used: d.Memory.Used},
			Cache: web.Cache{Hits: c.Hits, Misses: c.Misses, Evictions: c.Evictions, Bypasses: c.Bypasses, Entries: c.Entries,
				HostBytes: c.HostBytes, DeviceBytes: c.DeviceBytes, HostBudget: c.HostBudget, DeviceBudget: c.DeviceBudget}})
	}
	q := &snapshot.Queue
	if q.QueuedJobs, q.RunningJobs, q.PendingItems, err = s.Store.Backlog(ctx); err != nil {
		return snapshot, err
	}
	recent, _, err := s.Store.Jobs(ctx, "", recentJobs)
	if err != nil {
		return snapshot, err
	}
	for _, j := range recent {
		row := web.Job{ID: j.ID, Kind: j.Kind, State: j.State, Name: j.Name,
			Total: int64(j.Total), Done: int64(j.Done), Failed: int64(j.Failed), Created: j.Created}
		if j.Finished != nil {
			row.Finished = *j.Finished
		}
		snapshot.Jobs = append(snapshot.Jobs, row)
	}
	return snapshot, nil
}
