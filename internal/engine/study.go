package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/scan"
)

func (e *Engine) beginStudy(request *Request, r *Result) (*analysis.Query, error) {
	named := request.Images
	if len(named) == 0 {
		named = []Named{{Input: request.Input}}
	}
	images := make([]analysis.Input, len(named))
	for i, n := range named {
		options := request.Options
		if len(n.Options.Bands) > 0 {
			options.Bands = n.Options.Bands
		}
		options.Frame, options.FirstFrame = cmp.Or(n.Options.Frame, options.Frame), request.Pixels
		file, err := e.openFor(n.Input, &options)
		if err != nil && n.Name != "" {
			return nil, fmt.Errorf("images[%.40q]: %w", n.Name, err)
		} else if err != nil {
			return nil, err
		}
		images[i] = analysis.Input{Name: n.Name, ID: n.ID, Source: n.Source, File: file, Options: options, Reading: n.Reading}
	}
	study, err := analysis.NewQuery(request.Analysis, images, request.Pixels)
	if err != nil {
		return nil, err
	}
	if r.Selection, r.Warnings = study.Selection, slices.Clip(study.Warnings); request.Pixels {
		return study, e.checkPixels(study.Shapes())
	}
	return study, nil
}

// inquiry is a study under way on one backend, and the request's result.
type inquiry struct {
	*analysis.Evaluation
	result *Result
	served cache.Outcome
}

// The scans that run together count into at most this many bins, which the host has to hold.
const binsAtOnce = 4 * scan.MaxBins

// runStudies goes in rounds, in which the studies' next scans share dispatches.
func (c *call) runStudies(backend Backend, chosen []int) {
	run, maxBins := c.cpu.scan, scan.MaxBins
	if backend == GPU {
		run, maxBins = c.gpu.ScanAll, c.gpu.MaxBins()
	}
	open := make([]*inquiry, len(chosen))
	parallel.Spans(len(chosen), requestsAtOnce, func(first, end int) {
		for k := first; k < end; k++ {
			i := chosen[k]
			open[k] = &inquiry{Evaluation: c.studies[i].Begin(c.requests[i].Pass, maxBins), result: &c.results[i]}
			open[k].result.Err, open[k].result.Samples = nil, c.studies[i].Samples()
			open[k].conclude()
		}
	})
	for {
		if open = slices.DeleteFunc(open, (*inquiry).ended); len(open) == 0 {
			return
		}
		var scans []*scan.Scan
		for room := binsAtOnce; room > 0 && len(scans) < len(open); {
			s := open[len(scans)].Next()
			for _, target := range s.Targets {
				room -= target.Bins()
			}
			scans = append(scans, s)
		}
		results := run(c.ctx, scans)
		parallel.For(len(scans), func(k int) {
			open[k].result.Err = parallel.Guard(func() error { return open[k].take(results[k]) })
		})
	}
}

func (n *inquiry) ended() bool { return n.result.Err != nil || n.Next() == nil }

func (n *inquiry) take(from scan.Result) error {
	if from.Err != nil {
		return from.Err
	}
	r := n.result
	r.Warnings, r.Device, n.served = fault.AddWarnings(r.Warnings, from.Warnings...), from.Device, max(n.served, from.Cache)
	r.Queue, r.Prepare, r.Execute = r.Queue+from.Queue, r.Prepare+from.Prepare, r.Execute+from.Execute
	if err := n.Take(from); err != nil {
		return err
	}
	n.conclude()
	return nil
}

// conclude gives the result its answer, if no scan is left.
func (n *inquiry) conclude() {
	if n.Next() != nil {
		return
	}
	r := n.result
	if r.Aggregates, r.Counts, r.Pixels, r.Cache = n.Aggregates, n.Counts, n.Pixels, n.served.String(); r.Aggregates != nil {
		r.Warnings = fault.AddWarnings(r.Warnings, r.Aggregates.Warnings()...)
	}
}
