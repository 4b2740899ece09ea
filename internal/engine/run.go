package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
)

// call is one Run.
type call struct {
	*Engine
	ctx     context.Context
	work    []*Work
	results []Result
}

// Run does prepared work. Its blocks share dispatches with each other's and with those of concurrent calls,
// and each request fails alone.
func (e *Engine) Run(ctx context.Context, work []*Work) []Result {
	c := &call{Engine: e, ctx: ctx, work: splitFrames(work)}
	c.results = make([]Result, len(c.work))
	parallel.Spans(len(c.work), 1+len(c.work)/requestsAtOnce, func(first, end int) {
		for i := first; i < end; i++ {
			c.results[i].Err = parallel.Guard(func() error { return c.begin(i) })
		}
	})
	onGPU, onCPU, finished := c.choose()
	sideBySide(onGPU, func() {
		c.runOn(GPU, onGPU)
		c.runOn(CPU, c.fallBack(onGPU))
	}, onCPU, func() { c.runOn(CPU, onCPU) })
	finished()

	c.results = joinFrames(work, c.results)
	parallel.Spans(len(work), requestsAtOnce, c.finish)
	if c.config.Observe != nil {
		c.config.Observe(c.results)
	}
	return c.results
}

// begin makes the allocations that Prepare announced.
func (c *call) begin(i int) error {
	start, w, r := time.Now(), c.work[i], &c.results[i]
	if w.Err != nil {
		return w.Err
	}
	r.Selection, r.Warnings, r.OnHost = w.Selection, w.warnings, w.onHost
	switch {
	case w.query != nil:
		w.query.Allocator = w.Allocator
		if err := w.query.PlaceZones(); err != nil {
			return err
		}
		r.Warnings = slices.Clip(w.query.Warnings)
	case w.request.Pixels:
		r.Pixels = w.Selection.Shapes().Allocate(w.Allocator)
	}
	r.Prepare = w.took + time.Since(start)
	return nil
}

func (c *call) runOn(name Backend, chosen []int) {
	var decoded, scanned []int
	for _, i := range chosen {
		c.results[i].Backend = name
		if c.work[i].query == nil {
			decoded = append(decoded, i)
		} else {
			scanned = append(scanned, i)
		}
	}
	on := c.backend(name)
	sideBySide(decoded, func() { c.decode(on, decoded) }, scanned, func() { c.evaluate(on, scanned) })
}

// sideBySide runs each function whose list is not empty. One alone needs no goroutine, which is slow to wake.
func sideBySide(first []int, runFirst func(), second []int, runSecond func()) {
	var beside sync.WaitGroup
	defer beside.Wait()
	switch {
	case len(first) > 0 && len(second) > 0:
		beside.Go(runSecond)
		runFirst()
	case len(first) > 0:
		runFirst()
	case len(second) > 0:
		runSecond()
	}
}

// decode answers the requests that need no scan.
func (c *call) decode(on backend.Backend, chosen []int) {
	tasks := make([]backend.Task, len(chosen))
	for k, i := range chosen {
		w := c.work[i]
		tasks[k] = backend.Task{ID: w.request.ID, Source: w.request.Source, Selection: w.Selection, Pixels: c.results[i].Pixels}
	}
	decoded := despiteOthers(c.ctx, on.Run, tasks)
	parallel.Spans(len(chosen), requestsAtOnce, func(first, end int) {
		for k := first; k < end; k++ {
			w, r := c.work[chosen[k]], &c.results[chosen[k]]
			r.Err, r.Samples = decoded[k].Err, w.Selection.Samples()
			r.Add(decoded[k].Trace)
			if !w.request.Pixels {
				r.Aggregates = analysis.FromMoments(w.request.Analysis, w.Selection, decoded[k].Moments)
			}
		}
	})
}

// finish empties the failed among some results, and counts them all.
func (c *call) finish(first, end int) {
	var t Totals
	for i := first; i < end; i++ {
		r := &c.results[i]
		if r.Err != nil {
			t.Failed, *r = t.Failed+1, Result{Err: r.Err}
			continue
		}
		r.CodedBytes = c.work[i].request.bytes()
		t.Samples, t.CodedBytes = t.Samples+r.Samples, t.CodedBytes+r.CodedBytes
		if r.Backend == GPU {
			t.GPUSamples += r.Samples
		}
	}
	c.items.Add(int64(end - first))
	c.failed.Add(t.Failed)
	c.samples.Add(t.Samples)
	c.gpuSamples.Add(t.GPUSamples)
	c.codedBytes.Add(t.CodedBytes)
}
