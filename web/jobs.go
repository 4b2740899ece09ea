package web

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/format/export"
	names "github.com/subband-dev/subband/internal/label"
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

// shownState tells more than the API's state, which stays "succeeded" when some items fail, and when their images are deleted.
func shownState(j store.JobSummary) string {
	switch {
	case j.Finished != nil && j.Deleted > 0 && j.Deleted == j.Total:
		return "results deleted"
	case j.State == "succeeded" && j.Done == 0 && j.Total > 0:
		return "failed"
	case j.State == "succeeded" && j.Failed > j.Deleted:
		return "partly failed"
	}
	return j.State
}

func invalidFiles(j store.Job) int { return *cmp.Or(j.Invalid, new(0)) }

type jobView struct {
	store.JobDetail
	kind   *ask.Kind
	pooled []analysis.Band
	items  []itemView
	next   string
}

type itemView struct {
	store.ItemSummary
	result report.Result
	own    []fact // the options in which it differs from its job
}

func (s *Site) loadJob(r *http.Request) (shown screen, err error) {
	var j jobView
	if j.JobDetail, err = s.Store.JobDetail(r.Context(), pathID(r)); err != nil {
		return shown, err
	}
	j.kind = ask.KindNamed(j.Kind)
	if j.Pooled.Bands != nil {
		if err := json.Unmarshal(j.Pooled.Bands, &j.pooled); err != nil {
			return shown, err
		}
	}
	items, next, err := s.Store.ItemsFailedFirst(r.Context(), j.Job, r.URL.Query().Get("cursor"), rowsInPage)
	if j.next = next; err != nil {
		return shown, err
	}
	asked := j.Asked.Members(j.kind.Scope)
	for _, item := range items {
		row := itemView{ItemSummary: item, own: setOptions(item.Options.Overrides(asked, j.kind.Scope))}
		if item.Result != nil {
			if err := json.Unmarshal(item.Result, &row.result); err != nil {
				return shown, err
			}
		}
		j.items = append(j.items, row)
	}
	return screen{title: j.kind.Title + " job", section: "/jobs", content: jobPage(j)}, nil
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
	list := []fact{{"Items", count(j.Total)}, {"Done", count(j.Done)}, {"Failed", count(j.Failed - j.Deleted)}}
	if j.Deleted > 0 {
		list = append(list, fact{"Deleted", count(j.Deleted)})
	}
	if j.Invalid != nil {
		list = append(list, fact{"Valid", count(j.Done - *j.Invalid)}, fact{"Not valid", count(*j.Invalid)})
	}
	return append(list, fact{"Rate", p.rate}, fact{"Time taken", p.elapsed}, fact{"Time left", p.left})
}

func (j jobView) asked() []fact {
	list := setOptions(j.Asked.Members(j.kind.Scope))
	switch properties := j.Asked.ZoneProperties; {
	case properties != nil:
		return append(list, fact{"Zones", "with the properties " + strings.Join(properties, ", ")})
	case j.Asked.JobZones:
		return append(list, fact{"Zones", "given"})
	}
	return list
}

// leftOut says which of the items have no part in the job's results.
func (j jobView) leftOut() string {
	var parts []string
	if failed := j.Failed - j.Deleted; failed > 0 {
		parts = append(parts, count(failed)+" failed")
	}
	if j.Deleted > 0 {
		parts = append(parts, count(j.Deleted)+" lost with a deleted image")
	}
	lacking := j.Failed
	if cancelled := j.Total - j.Done - j.Failed; j.Finished != nil && cancelled > 0 {
		parts, lacking = append(parts, count(cancelled)+" cancelled"), lacking+cancelled
	}
	if parts == nil {
		return ""
	}
	return "The results lack " + count(lacking) + " of " + plural(j.Total, "item") + ": " + strings.Join(parts, ", ") + "."
}

func (i itemView) shownState() string {
	switch {
	case i.Deleted:
		return "deleted"
	case i.InTrouble && i.State == "succeeded":
		return "not valid"
	}
	return i.State
}

// outputName is "" for an item that has no output.
func (i itemView) outputName() string {
	var format string
	switch r := i.result; {
	case r.Pixels != nil:
		format = r.Pixels.Format
	case r.Transcoding != nil:
		format = r.Transcoding.Format
	default:
		return ""
	}
	return names.WithoutExtension(path.Base(cmp.Or(i.Name, strconv.Itoa(i.Index)))) + export.Format(format).Extension()
}

// findings gives the first few reasons why a file is not valid.
func (i itemView) findings() (list []string) {
	const few = 3
	if v := i.result.Validation; v != nil {
		for _, d := range v.Departures[:min(len(v.Departures), few)] {
			list = append(list, d.Detail)
		}
		for _, tile := range v.DamagedTiles[:min(len(v.DamagedTiles), few-len(list))] {
			list = append(list, tile.Detail)
		}
	}
	return list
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
		return plural(r.Validation.DepartureCount, "departure") + " from the standard, " + plural(r.Validation.DamagedTileCount, "damaged tile")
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
