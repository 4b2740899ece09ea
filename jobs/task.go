package jobs

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/subband-dev/subband/internal/encode"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/options"
	"github.com/subband-dev/subband/internal/plan"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/report"
)

// A task is one question on its way through the engine.
type task struct {
	kind    string
	image   string
	input   engine.Input
	options options.Set
	waited  time.Duration // before it reached the engine

	pixelBytes int64 // what a decode will hold in memory

	// Running sets err, or the rest.
	err    error
	result *report.Result
	tally  report.Tally
	pixels *raster.Image
}

// measure sizes a decode, and refuses it if its format cannot hold it.
func (r *Runner) measure(t *task) {
	if t.kind != Decode {
		return
	}
	selection, err := r.engine.Select(t.input, t.options.Plan())
	if err == nil {
		encoding := t.options.Encoding()
		err = cmp.Or(encode.Check(shapes(selection), encoding), encode.CheckMeaning(selection.Meaning, encoding))
	}
	if t.err = err; err != nil {
		return
	}
	for _, b := range selection.Bands {
		t.pixelBytes += min(int64(b.Rect.Dx())*int64(b.Rect.Dy()), r.pixelBudget) * int64(b.SampleBytes())
	}
}

func shapes(s *plan.Selection) []encode.Shape {
	list := make([]encode.Shape, len(s.Bands))
	for i, b := range s.Bands {
		list[i] = encode.Shape{Format: b.Format, Width: b.Rect.Dx(), Height: b.Rect.Dy()}
	}
	return list
}

// run answers the measured tasks together. Their pixels count against the budget until release.
func (r *Runner) run(ctx context.Context, tasks ...*task) (release func(), err error) {
	var running []*task
	var requests []engine.Request
	var memory int64
	for _, t := range tasks {
		if t.err == nil {
			running, memory = append(running, t), min(memory+t.pixelBytes, r.pixelBudget)
			requests = append(requests, engine.Request{Input: t.input, Options: t.options.Plan(),
				Backend: cmp.Or(engine.Backend(t.options.Backend), r.backend), Pixels: t.kind == Decode})
		}
	}
	start := time.Now()
	// Even an empty claim would queue behind those that wait for memory.
	if memory > 0 {
		if err := r.pixels.Acquire(ctx, memory); err != nil {
			return nil, err
		}
	}
	giveBack := func() { r.pixels.Release(memory) }
	defer func() {
		if release == nil {
			giveBack()
		}
	}()
	waited := time.Since(start)
	for i, result := range r.engine.Run(ctx, requests) {
		running[i].waited += waited
		running[i].take(result)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return giveBack, nil
}

func (t *task) take(from engine.Result) {
	if t.err = from.Err; t.err != nil {
		return
	}
	s := from.Selection
	t.result = &report.Result{
		Image:    t.image,
		Region:   [4]int{s.Region.Min.X, s.Region.Min.Y, s.Region.Dx(), s.Region.Dy()},
		Reduce:   s.Reduce,
		Backend:  report.Backend{Kind: string(from.Backend), Device: from.Device, Cache: from.Cache},
		Warnings: append([]fault.Warning{}, from.Warnings...),
		Timings: report.Timings{Queue: report.Milliseconds(t.waited + from.Queue),
			Prepare: report.Milliseconds(from.Prepare), Execute: report.Milliseconds(from.Execute)},
	}
	if t.kind == Decode {
		encoding := t.options.Encoding()
		dtype, shape := encode.Describe(shapes(s), encoding)
		t.pixels, t.result.Pixels = from.Pixels, &report.Pixels{Format: string(encoding.Format), DType: dtype, Shape: shape}
		return
	}
	t.tally = report.Tally{}
	for i, band := range s.Bands {
		t.tally[band.Name] = from.Moments[i]
		t.result.Bands = append(t.result.Bands, report.NewBand(band.Name, from.Moments[i]))
	}
}

func (t *task) writePixels(w io.Writer) error { return encode.Write(w, t.pixels, t.options.Encoding()) }
