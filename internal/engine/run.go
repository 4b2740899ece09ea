package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/subband-dev/subband/internal/analysis"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/plan"
	"github.com/subband-dev/subband/internal/work"
)

// The failures of a GPU that Auto answers on the CPU instead.
var fallsBack = []fault.Code{fault.GPUNoDevice, fault.GPUUnsupportedOp, fault.GPUVRAMExceeded, fault.GPURuntimeError}

// Run answers the requests. Their blocks share dispatches with each other's and with those of
// concurrent calls, and each fails alone.
func (e *Engine) Run(ctx context.Context, requests []Request) []Result {
	c := call{ctx: ctx, requests: requests, results: make([]Result, len(requests))}
	parallel.For(len(requests), func(i int) { c.results[i] = e.begin(&requests[i]) })

	var onGPU, onCPU []int
	for i := range requests {
		switch {
		case c.results[i].Err != nil:
		case e.choose(&requests[i], c.results[i].Selection) == GPU:
			onGPU = append(onGPU, i)
		default:
			onCPU = append(onCPU, i)
		}
	}
	var beside sync.WaitGroup
	if len(onCPU) > 0 {
		beside.Go(func() { c.runOn(CPU, e.cpu.run, onCPU) })
	}
	c.runOn(GPU, e.gpu.Run, onGPU)
	c.runOn(CPU, e.cpu.run, c.fallBack(onGPU))
	beside.Wait()

	for i := range c.results {
		e.finish(&requests[i], &c.results[i])
	}
	return c.results
}

// begin resolves a request's options, and makes room for its pixels.
func (e *Engine) begin(request *Request) Result {
	start := time.Now()
	selection, err := e.Select(request.Input, request.Options)
	if err != nil {
		return Result{Err: err}
	}
	if selection.IsArray() || request.Question.NeedsScan(request.Pixels) || request.Images != nil || request.Pass != nil {
		return Result{Err: fault.New(fault.UnsupportedFeature, "this build answers only plain questions of coded files")}
	}
	result := Result{Selection: selection, Warnings: slices.Clip(selection.Warnings)}
	if request.Pixels {
		if size := pixelBytes(selection); size > e.config.MaxPixelBytes {
			return Result{Err: fault.New(fault.TooLarge,
				"the pixels take %d bytes, and --max-output-bytes allows %d; ask for a region, fewer bands or a reduce",
				size, e.config.MaxPixelBytes)}
		}
		result.Pixels = selection.NewImage()
	}
	result.Prepare = time.Since(start)
	return result
}

func pixelBytes(selection *plan.Selection) (size int64) {
	for _, band := range selection.Bands {
		size += int64(band.Rect.Dx()) * int64(band.Rect.Dy()) * int64(band.SampleBytes())
	}
	return size
}

func (e *Engine) finish(request *Request, result *Result) {
	e.items.Add(1)
	if result.Err != nil {
		e.failed.Add(1)
		*result = Result{Err: result.Err}
		return
	}
	if !request.Pixels {
		result.Findings = analysis.FromMoments(request.Question, result.Selection, result.Moments)
	}
	samples := result.Selection.Samples()
	e.samples.Add(samples)
	e.codedBytes.Add(request.Source.Size())
	if result.Backend == GPU {
		e.gpuSamples.Add(samples)
	}
}

// call is one Run.
type call struct {
	ctx      context.Context
	requests []Request
	results  []Result
}

func (c *call) runOn(backend Backend, run func(context.Context, []work.Task) []work.Outcome, chosen []int) {
	if len(chosen) == 0 {
		return
	}
	tasks := make([]work.Task, len(chosen))
	for k, i := range chosen {
		tasks[k] = work.Task{ID: c.requests[i].ID, Source: c.requests[i].Source, Selection: c.results[i].Selection, Pixels: c.results[i].Pixels}
	}
	for k, outcome := range run(c.ctx, tasks) {
		r := &c.results[chosen[k]]
		r.Err, r.Moments, r.Warnings = outcome.Err, outcome.Moments, fault.AddWarnings(r.Warnings, outcome.Warnings...)
		r.Backend, r.Device, r.Cache = backend, outcome.Device, outcome.Cache.String()
		r.Queue, r.Prepare, r.Execute = outcome.Queue, r.Prepare+outcome.Prepare, outcome.Execute
	}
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
