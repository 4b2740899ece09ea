package engine

import (
	"slices"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/scan"
)

// evaluation is a query under way on one backend, and the request's result.
type evaluation struct {
	*analysis.Evaluation
	query  *analysis.Query
	result *Result
	kept   *scan.Kept // from the first scan that others may follow
}

// The scans that run together count into at most this many bins, which the host has to hold.
const binsAtOnce = 4 * scan.MaxBins

// evaluate answers the requests that have a query. It goes in rounds, in which their next scans share dispatches.
func (c *call) evaluate(on backend.Backend, chosen []int) {
	open, maxBins := make([]*evaluation, len(chosen)), on.MaxBins()
	parallel.Spans(len(chosen), spanOf(len(chosen)), func(first, end int) {
		for k := first; k < end; k++ {
			w, r := c.work[chosen[k]], &c.results[chosen[k]]
			r.Err, r.Samples = nil, w.query.Samples()
			open[k] = &evaluation{Evaluation: w.query.Begin(w.request.Pass, maxBins), query: w.query, result: r}
			open[k].conclude()
		}
	})
	for {
		if open = slices.DeleteFunc(open, (*evaluation).ended); len(open) == 0 {
			return
		}
		var scans []*scan.Scan
		for room := binsAtOnce; room > 0 && len(scans) < len(open); {
			s := open[len(scans)].nextScan()
			for _, target := range s.Targets {
				room -= target.Bins()
			}
			scans = append(scans, s)
		}
		results := despiteOthers(c.ctx, on.ScanAll, scans)
		parallel.For(len(scans), func(k int) {
			open[k].result.Err = parallel.Guard(func() error { return open[k].take(results[k]) })
			if open[k].ended() {
				open[k].kept.Free()
			}
		})
	}
}

func (e *evaluation) ended() bool { return e.result.Err != nil || e.Next() == nil }

func (e *evaluation) nextScan() *scan.Scan {
	s := e.Next()
	if e.kept == nil && e.query.MayRevisit(s) {
		e.kept = new(scan.Kept)
	}
	s.Kept = e.kept
	return s
}

func (e *evaluation) take(from backend.Result) error {
	if from.Err != nil {
		return from.Err
	}
	e.result.Add(from.Trace)
	if err := e.Take(from.Totals); err != nil {
		return err
	}
	e.conclude()
	return nil
}

// conclude gives the result its answer, if no scan is left.
func (e *evaluation) conclude() {
	if e.Next() != nil {
		return
	}
	r := e.result
	r.Aggregates, r.Counts, r.Pixels = e.Aggregates, e.Counts, e.Pixels
	r.Warnings = fault.AddWarnings(r.Warnings, e.query.Warnings...) // its masks may have needed samples
	if r.Aggregates != nil {
		r.Warnings = fault.AddWarnings(r.Warnings, r.Aggregates.Warnings()...)
	}
}
