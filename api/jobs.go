package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/store"
)

type jobBody struct {
	ID       string     `json:"id"`
	Kind     string     `json:"kind"`
	State    string     `json:"state"`
	Total    int        `json:"total"`
	Done     int        `json:"done"`
	Failed   int        `json:"failed"`
	Created  time.Time  `json:"created_at"`
	Started  *time.Time `json:"started_at"`
	Finished *time.Time `json:"finished_at"`
	Pooled   *pooled    `json:"pooled,omitempty"`
}

type pooled struct {
	store.Pooled
	Items    int  `json:"items"`
	LeftOut  int  `json:"left_out"`
	Complete bool `json:"complete"`
}

func newJobBody(j store.Job) jobBody {
	body := jobBody{ID: j.ID, Kind: j.Kind, State: j.State, Total: j.Total, Done: j.Done, Failed: j.Failed,
		Created: j.Created.UTC(), Started: inUTC(j.Started), Finished: inUTC(j.Finished)}
	if ask.KindNamed(j.Kind).Pools {
		body.Pooled = &pooled{Pooled: j.Pooled, Items: j.Done, LeftOut: j.Total - j.Done, Complete: j.Settled() && j.State != "cancelled"}
		body.Pooled.Warnings = append([]fault.Warning{}, j.Pooled.Warnings...)
		if j.Pooled.Bands == nil {
			body.Pooled.Bands = []byte("[]")
		}
	}
	return body
}

func inUTC(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.UTC())
}

func (s *server) postJob(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	body, err := s.stageJob(r)
	if err != nil {
		return err
	}
	defer body.Discard()
	request, err := readJob(readStaged(body), s.MaxItems)
	if err != nil {
		return err
	}
	request.IdempotencyKey = r.Header.Get("Idempotency-Key")
	job, err := s.Runner.Submit(r.Context(), request)
	if err != nil {
		return err
	}
	w.Header().Set("Location", s.Prefix+"/v1/jobs/"+job.ID)
	return writeJSON(w, http.StatusAccepted, newJobBody(job))
}

func (s *server) listJobs(w http.ResponseWriter, r *http.Request, o options.Set) error {
	list, next, err := s.Store.Jobs(r.Context(), store.JobFilter{Kind: o.Kind, State: o.State}, o.Cursor, cmp.Or(o.Limit, listPage))
	if err != nil {
		return err
	}
	return writePage(w, r, "jobs", list, next, newJobBody)
}

func (s *server) getJob(w http.ResponseWriter, r *http.Request, o options.Set) error {
	patience, cancel := context.WithTimeout(s.Draining, o.Wait)
	defer cancel()
	job, err := s.Runner.Wait(r.Context(), pathID(r), patience.Done())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, newJobBody(job))
}

func (s *server) cancelJob(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	job, err := s.Runner.Cancel(r.Context(), pathID(r))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, newJobBody(job))
}

func (s *server) deleteJob(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	if err := s.Runner.Delete(r.Context(), pathID(r)); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
