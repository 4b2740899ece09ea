package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
)

// The failures of a GPU that Auto answers on the CPU instead.
var fallsBack = []fault.Code{fault.GPUNoDevice, fault.GPUUnsupportedOp, fault.GPUVRAMExceeded, fault.GPURuntimeError}

// A core takes this many requests at a time, in steps that are short for each.
const requestsAtOnce = 128

// call is one Run.
type call struct {
	*Engine
	ctx      context.Context
	requests []Request
	results  []Result
	studies  []*analysis.Query // nil for a plain question of a coded file, which is answered as it is decoded
}

// Run answers the requests. Their blocks share dispatches with each other's and with those of
// concurrent calls, and each fails alone.
func (e *Engine) Run(ctx context.Context, requests []Request) []Result {
	c := e.newCall(ctx, requests)
	defer c.weighAuto()()
	return c.run()
}

func (e *Engine) newCall(ctx context.Context, requests []Request) *call {
	n := len(requests)
	c := &call{Engine: e, ctx: ctx, requests: requests, results: make([]Result, n), studies: make([]*analysis.Query, n)}
	parallel.Spans(n, 1+n/requestsAtOnce, func(first, end int) {
		for i := first; i < end; i++ {
			c.results[i].Err = parallel.Guard(func() error { return c.begin(i) })
		}
	})
	return c
}

func (c *call) run() []Result {
	var onGPU, onCPU []int
	for i := range c.results {
		if r := &c.results[i]; r.Err == nil && r.Backend == GPU {
			onGPU = append(onGPU, i)
		} else if r.Err == nil {
			onCPU = append(onCPU, i)
		}
	}
	sideBySide(onGPU, func() {
		c.runOn(GPU, onGPU)
		c.runOn(CPU, c.fallBack(onGPU))
	}, onCPU, func() { c.runOn(CPU, onCPU) })

	parallel.Spans(len(c.results), requestsAtOnce, c.finish)
	if c.config.Observe != nil {
		c.config.Observe(c.requests, c.results)
	}
	return c.results
}

// begin resolves a request's options, and gives it a backend.
func (c *call) begin(i int) (err error) {
	start, request, r := time.Now(), &c.requests[i], &c.results[i]
	if request.Images == nil {
		if r.Selection, err = c.Select(request.Input, request.Options); err != nil {
			return err
		}
	}
	asksMore := request.Images != nil || request.Pass != nil || request.Analysis.NeedsScan(request.Pixels)
	if asksMore || r.Selection.IsArray() {
		c.studies[i], err = c.beginStudy(request, r)
	} else {
		err = c.beginPlain(request, r)
	}
	if err != nil {
		return err
	}
	if r.Backend = c.firstChoice(request); request.Pixels && !asksMore && r.Selection.IsArray() && request.Backend != GPU {
		r.Backend = CPU // there is nothing to compute
	}
	r.Prepare = time.Since(start)
	return nil
}

func (e *Engine) beginPlain(request *Request, r *Result) error {
	r.Warnings = slices.Clip(r.Selection.Warnings)
	if q := request.Analysis; q != nil {
		warnings, err := q.Suits(r.Selection)
		if r.Warnings = fault.AddWarnings(r.Warnings, warnings...); err != nil {
			return err
		}
		if err := q.Check(); err != nil {
			return err
		}
	}
	if !request.Pixels {
		return nil
	}
	shapes := make([]raster.Band, len(r.Selection.Bands))
	for i, b := range r.Selection.Bands {
		shapes[i] = raster.Band{Format: b.Format, Width: b.Rect.Dx(), Height: b.Rect.Dy()}
	}
	if err := e.checkPixels(shapes); err != nil {
		return err
	}
	r.Pixels = r.Selection.NewImage()
	return nil
}

func (e *Engine) checkPixels(shapes []raster.Band) error {
	var size int64
	for _, band := range shapes {
		size += int64(band.Width) * int64(band.Height) * int64(band.SampleBytes())
	}
	if size > e.config.MaxPixelBytes {
		return fault.New(fault.TooLarge, "the pixels take %d bytes, and --max-output-bytes allows %d; ask for a region, fewer bands or a reduce",
			size, e.config.MaxPixelBytes)
	}
	return nil
}

func (c *call) runOn(backend Backend, chosen []int) {
	var plain, studied []int
	for _, i := range chosen {
		if c.results[i].Backend = backend; c.studies[i] == nil {
			plain = append(plain, i)
		} else {
			studied = append(studied, i)
		}
	}
	sideBySide(plain, func() { c.runPlain(backend, plain) }, studied, func() { c.runStudies(backend, studied) })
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

func (c *call) runPlain(on Backend, chosen []int) {
	run := c.cpu.run
	if on == GPU {
		run = c.gpu.Run
	}
	tasks := make([]backend.Task, len(chosen))
	for k, i := range chosen {
		tasks[k] = backend.Task{ID: c.requests[i].ID, Source: c.requests[i].Source, Selection: c.results[i].Selection, Pixels: c.results[i].Pixels}
	}
	outcomes := run(c.ctx, tasks)
	parallel.Spans(len(chosen), requestsAtOnce, func(first, end int) {
		for k := first; k < end; k++ {
			request, r, outcome := &c.requests[chosen[k]], &c.results[chosen[k]], &outcomes[k]
			r.Err, r.Moments, r.Warnings = outcome.Err, outcome.Moments, fault.AddWarnings(r.Warnings, outcome.Warnings...)
			r.Device, r.Cache, r.Samples = outcome.Device, outcome.Cache.String(), r.Selection.Samples()
			r.Queue, r.Prepare, r.Execute = outcome.Queue, r.Prepare+outcome.Prepare, outcome.Execute
			if !request.Pixels {
				r.Aggregates = analysis.FromMoments(request.Analysis, r.Selection, r.Moments)
			}
		}
	})
}

// fallBack picks the requests that the GPU failed and the CPU may answer, and has their results say why.
func (c *call) fallBack(tried []int) (chosen []int) {
	for _, i := range tried {
		r := &c.results[i]
		if r.Err == nil || c.requests[i].Backend == GPU {
			continue
		}
		if code := fault.CodeOf(r.Err); slices.Contains(fallsBack, code) {
			r.Warnings = fault.AddWarnings(r.Warnings, fault.Warning{Code: string(code), Detail: "the CPU answered, because " + r.Err.Error()})
			chosen = append(chosen, i)
		}
	}
	return chosen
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
		r.CodedBytes = c.requests[i].bytes()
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
