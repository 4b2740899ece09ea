package gpu

import (
	"context"
	"sync"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/scan"
)

// ScanAll makes passes over pixels, whose windows share batches with each other and with all other work.
// A scan fails alone.
func (p *Pool) ScanAll(ctx context.Context, scans []*scan.Scan) []backend.Result {
	if len(p.workers()) == 0 {
		return backend.Failures(len(scans), errNoDevice)
	}
	results := make([]backend.Result, len(scans))
	var beside sync.WaitGroup
	var general []*scan.Scan
	var places []int
	for i, s := range scans {
		if _, fast := floatRun(s); fast && len(scans) == 1 { // waking a goroutine takes as long as reducing a gigabyte
			return []backend.Result{p.scanFloats(ctx, s)}
		} else if fast {
			beside.Go(func() { results[i] = p.scanFloats(ctx, s) })
		} else {
			general, places = append(general, s), append(places, i)
		}
	}
	for k, result := range p.scanWindows(ctx, general) {
		results[places[k]] = result
	}
	beside.Wait()
	return results
}

func (p *Pool) scanFloats(ctx context.Context, s *scan.Scan) backend.Result {
	result, handled, err := p.reduceFloats(ctx, s)
	if !handled {
		return p.scanWindows(ctx, []*scan.Scan{s})[0]
	}
	result.Err = err
	return result
}

// MaxBins is the most bins that one scan should count into: few enough for any window's to fit every device.
func (p *Pool) MaxBins() int {
	bins := int64(scan.MaxBins)
	for _, s := range p.workers() {
		bins = min(bins, s.node.Shares.Tables/8)
	}
	return int(max(bins, 4096))
}

func (p *Pool) scanWindows(ctx context.Context, scans []*scan.Scan) []backend.Result {
	results, windowSamples := make([]backend.Result, len(scans)), p.partSamples()
	for i, j := range p.runScans(ctx, scans, windowSamples) {
		for smaller := windowSamples / 4; j.worthCutting(smaller, scans[i].Images[0].Selection.Samples()); smaller /= 4 {
			j = p.runScans(ctx, scans[i:i+1], smaller)[0]
		}
		results[i] = j.outcome()
	}
	return results
}

func (p *Pool) runScans(ctx context.Context, scans []*scan.Scan, windowSamples int64) []*job {
	c, jobs := p.newCall(ctx), make([]*job, len(scans))
	parallel.Spans(len(scans), tasksAtOnce, func(first, end int) {
		var items []*item
		for i := first; i < end; i++ {
			jobs[i] = c.newJob()
			items = p.appendWindows(items, jobs[i], scans[i], windowSamples)
		}
		c.start(items)
	})
	c.pending.Wait()
	return jobs
}

func (p *Pool) appendWindows(items []*item, j *job, s *scan.Scan, windowSamples int64) []*item {
	j.result.Totals = s.NewTotals()
	tasks := make([]backend.Task, len(s.Images))
	for i, im := range s.Images {
		tasks[i] = backend.Task{ID: im.ID, Source: im.Source, Selection: im.Selection}
	}
	kernels, windows := execute.ScanKernels(s), s.Windows(windowSamples)
	for i := range windows {
		it := &item{job: j, index: i, window: &section{Scan: execute.Scan{Scan: s, Window: &windows[i], Kernels: kernels}}}
		p.placeSamples(it, tasks)
		items = append(items, it)
	}
	return items
}

// gather adds a window's findings to its job's.
func (j *job) gather(w *section) {
	for i, tally := range w.Tallies {
		j.result.Tallies[w.Window.Pieces[i].Target].Merge(tally)
	}
	for i, counts := range w.Counts {
		if total := &j.result.Counts[w.Window.Pieces[i].Target]; *total == nil {
			*total = counts
		} else {
			scan.AddCounts(*total, counts)
		}
	}
	w.Tallies, w.Counts, w.Layout, w.units = nil, nil, nil, nil
}
