package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/store"
)

type jobBody struct {
	ID       string     `json:"id"`
	Kind     string     `json:"kind"`
	Options  object     `json:"options"`
	State    string     `json:"state"`
	Total    int        `json:"total"`
	Done     int        `json:"done"`
	Failed   int        `json:"failed"`
	Invalid  *int       `json:"invalid,omitempty"`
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
	body := jobBody{ID: j.ID, Kind: j.Kind, State: j.State, Total: j.Total, Done: j.Done, Failed: j.Failed, Invalid: j.Invalid,
		Created: j.Created.UTC(), Started: inUTC(j.Started), Finished: inUTC(j.Finished)}
	kind := ask.KindNamed(j.Kind)
	body.Options = j.Options.Members(kind.Scope)
	if kind.Pools {
		body.Pooled = &pooled{Pooled: j.Pooled, Items: j.Done, LeftOut: j.Total - j.Done, Complete: j.Settled() && j.State != "cancelled"}
		body.Pooled.Warnings = append([]fault.Warning{}, j.Pooled.Warnings...)
		if j.Pooled.Bands == nil {
			body.Pooled.Bands = []byte("[]")
		}
	}
	return body
}

// spoolJob writes a job aside, with the pooled statistics that were too large to be read with it.
func (s *server) spoolJob(ctx context.Context, job store.Job) (*blob.Staged, error) {
	if job.UnreadPooledBytes == 0 {
		return s.spoolJSON(newJobBody(job))
	}
	release, err := s.Memory.For(rowCopies*job.UnreadPooledBytes).ClaimUpTo(ctx, rowCopies*job.UnreadPooledBytes)
	if err != nil {
		return nil, err
	}
	defer release()
	if job, err = s.Store.WholeJob(ctx, job.ID); err != nil {
		return nil, err
	}
	return s.spoolJSON(newJobBody(job))
}

func (s *server) sendJob(ctx context.Context, w http.ResponseWriter, status int, job store.Job) error {
	body, err := s.spoolJob(ctx, job)
	if err != nil {
		return err
	}
	return sendSpooled(w, status, body)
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
	return s.startJob(w, r, body, r.Header.Get("Idempotency-Key"))
}

func (s *server) startJob(w http.ResponseWriter, r *http.Request, body *blob.Staged, key string) error {
	job, err := s.submit(r, body, key)
	if err != nil {
		return err
	}
	w.Header().Set("Location", s.Prefix+"/v1/jobs/"+job.ID)
	return s.sendJob(r.Context(), w, http.StatusAccepted, job)
}

func (s *server) submit(r *http.Request, body *blob.Staged, key string) (store.Job, error) {
	release, err := s.claimValue(r.Context(), body)
	if err != nil {
		return store.Job{}, err
	}
	defer release()
	request, err := readJob(readStaged(body), s.MaxItems)
	if err != nil {
		return store.Job{}, err
	}
	request.IdempotencyKey = key
	return s.Runner.Submit(r.Context(), request)
}

func (s *server) listJobs(w http.ResponseWriter, r *http.Request, o options.Set) error {
	return sendPage(s, w, r, "jobs", newJobBody, func() ([]store.Job, string, error) {
		return s.Store.Jobs(r.Context(), store.JobFilter{Kind: o.Kind, State: o.State}, o.Cursor, cmp.Or(o.Limit, listPage))
	})
}

func (s *server) getJob(w http.ResponseWriter, r *http.Request, o options.Set) error {
	patience, cancel := context.WithTimeout(s.Draining, o.Wait)
	defer cancel()
	job, err := s.Runner.Wait(r.Context(), pathID(r), patience.Done())
	if err != nil {
		return err
	}
	return s.sendJob(r.Context(), w, http.StatusOK, job)
}

func (s *server) cancelJob(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	job, err := s.Runner.Cancel(r.Context(), pathID(r))
	if err != nil {
		return err
	}
	return s.sendJob(r.Context(), w, http.StatusOK, job)
}

func (s *server) deleteJob(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	if err := s.Runner.Delete(r.Context(), pathID(r)); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
