package web

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/store"
)

const rowsInPage = 50

var jobStates = []string{"queued", "running", "succeeded", "failed", "cancelled"}

func kindTitle(kind string) string { return ask.KindNamed(kind).Title }

func (s *Site) loadJobs(r *http.Request) (screen, error) {
	query := r.URL.Query()
	list, next, err := s.Store.JobsInState(r.Context(), query.Get("state"), query.Get("cursor"), rowsInPage)
	return screen{title: "Jobs", section: "/jobs", content: jobsPage(query.Get("state"), list, next)}, err
}

type jobView struct {
	store.Job
	pooled []analysis.Band
	items  []itemView
	next   string
}

type itemView struct {
	store.ItemSummary
	result report.Result
}

func (s *Site) loadJob(r *http.Request) (shown screen, err error) {
	var j jobView
	if j.Job, err = s.Store.Job(r.Context(), pathID(r)); err != nil {
		return shown, err
	}
	if j.Pooled.Bands != nil {
		if err := json.Unmarshal(j.Pooled.Bands, &j.pooled); err != nil {
			return shown, err
		}
	}
	items, next, err := s.Store.ItemsFailedFirst(r.Context(), j.Job, r.URL.Query().Get("cursor"), rowsInPage)
	if j.next = next; err != nil {
		return shown, err
	}
	for _, item := range items {
		row := itemView{ItemSummary: item}
		if item.Result != nil {
			if err := json.Unmarshal(item.Result, &row.result); err != nil {
				return shown, err
			}
		}
		j.items = append(j.items, row)
	}
	return screen{title: kindTitle(j.Kind) + " job", section: "/jobs", content: jobPage(j)}, nil
}

// pace is a job's mean speed since it started. What cannot be told yet is unknown.
type pace struct{ elapsed, rate, left string }

func paceOf(j store.Job, now time.Time) pace {
	p := pace{unknown, unknown, unknown}
	if j.Started == nil {
		return p
	}
	if j.Finished != nil {
		now = *j.Finished
	}
	elapsed, settled := now.Sub(*j.Started), j.Done+j.Failed
	if p.elapsed = duration(elapsed); settled == 0 || elapsed <= 0 {
		return p
	}
	rate := float64(settled) / elapsed.Seconds()
	if p.rate = things(rate, "items/s"); j.Finished == nil {
		p.left = duration(seconds(float64(j.Total-settled) / rate).Round(time.Second))
	}
	return p
}

func (j jobView) facts() []fact {
	p := paceOf(j.Job, time.Now())
	if j.Finished != nil {
		p.left = ""
	}
	return []fact{{"Items", count(j.Total)}, {"Done", count(j.Done)}, {"Failed", count(j.Failed)},
		{"Rate", p.rate}, {"Time taken", p.elapsed}, {"Time left", p.left}}
}

// outcome sums up an item that succeeded.
func (i itemView) outcome() string {
	switch r := i.result; {
	case r.Pixels != nil:
		return r.Pixels.Format + ", " + r.Pixels.DType + ", shape " + commaList(r.Pixels.Shape...)
	case r.Transcoding != nil:
		return r.Transcoding.Format + ", the same samples in " + fileSize(r.Transcoding.OutputBytes) + ", from " + fileSize(r.Transcoding.SourceBytes)
	case r.Validation != nil && r.Validation.Valid:
		return "Valid"
	case r.Validation != nil:
		return "Not valid: " + plural(r.Validation.DepartureCount, "departure") + " from the standard, " + plural(r.Validation.DamagedTileCount, "damaged tile")
	case len(r.Bands) > 0:
		b := r.Bands[0]
		text := b.Name + ": mean " + value(b.Mean) + ", from " + value(b.Min) + " to " + value(b.Max)
		if len(r.Bands) > 1 {
			text += " (of " + plural(len(r.Bands), "band") + ")"
		}
		return text
	}
	return ""
}
