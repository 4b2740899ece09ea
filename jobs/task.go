package jobs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/store"
)

// A task is one question on its way through the engine.
type task struct {
	store.Input
	kind   string
	input  engine.Input
	named  []engine.Named
	pass   *analysis.Pass
	waited time.Duration // before it reached the engine

	fileBytes int64
	heldBytes int64 // the memory of its pixels, or of its zones' statistics

	// Running sets err, or those of the rest that the kind has.
	err    error
	result *report.Result
	tally  analysis.Pool
	counts analysis.Counts
	pixels *raster.Image
}

func (r *Runner) request(t *task) engine.Request {
	request := engine.Request{Input: t.input, Options: t.Options.Plan(), Images: t.named, Analysis: t.Options.Asked(), Pass: t.pass,
		Backend: cmp.Or(engine.Backend(t.Options.Backend), r.backend), Pixels: t.kind == Decode}
	request.Options.FirstFrame = request.Pixels
	return request
}

// offerPartial names the other way out, if the file is cut short and has enough to open.
func (r *Runner) offerPartial(t *task, err error) error {
	if fault.CodeOf(err) != fault.Truncated || t.Options.Partial {
		return err
	}
	input := engine.Input{Source: t.input.Source, Hints: t.input.Hints}
	input.Hints.Partial = true
	if _, still := r.engine.Inspect(input); still != nil {
		return err
	}
	return fmt.Errorf("%w, or take what it holds with partial=true", err)
}

func checkEncoding(bands []export.Shape, meaning raster.Meaning, encoding export.Options) error {
	return cmp.Or(export.Check(bands, encoding), export.CheckMeaning(meaning, encoding))
}

// run answers the measured tasks together. What they hold counts against the budget until release.
func (r *Runner) run(ctx context.Context, tasks ...*task) (release func(), err error) {
	running := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.err != nil })
	requests := make([]engine.Request, len(running))
	var memory int64
	for i, t := range running {
		requests[i], memory = r.request(t), min(memory+t.heldBytes, r.pixelBudget)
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
	results := r.engine.Run(ctx, requests)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	parallel.For(len(running), func(i int) {
		t := running[i]
		t.waited += waited
		t.err = r.offerPartial(t, parallel.Guard(func() error { return t.take(&results[i]) }))
	})
	return giveBack, nil
}

func (t *task) take(from *engine.Result) error {
	if t.counts = from.Counts; from.Err != nil || t.pass != nil {
		return from.Err
	}
	s := from.Selection
	result := &report.Result{
		Image: t.Image, Images: t.Options.ImageIDs(),
		Region: [4]int{s.Region.Min.X, s.Region.Min.Y, s.Region.Dx(), s.Region.Dy()},
		Reduce: s.Reduce, Level: s.Level, Frame: s.Frames[0], Frames: len(s.Frames),
		Partial:  slices.ContainsFunc(from.Warnings, func(w fault.Warning) bool { return w.Code == "partial" }),
		Backend:  report.Backend{Kind: string(from.Backend), Device: from.Device, Cache: from.Cache},
		Warnings: append([]fault.Warning{}, from.Warnings...),
		Timings: report.Timings{Queue: report.Milliseconds(t.waited + from.Queue),
			Prepare: report.Milliseconds(from.Prepare), Execute: report.Milliseconds(from.Execute)},
	}
	if t.kind == Stats {
		result.Statistics, t.tally = from.Aggregates.Statistics(), from.Aggregates.Pool()
	} else if err := t.takePixels(from.Pixels, result); err != nil {
		return err
	}
	t.result = result
	return nil
}

func (t *task) takePixels(pixels *raster.Image, result *report.Result) error {
	bands, encoding := make([]export.Shape, len(pixels.Bands)), t.Options.Encoding()
	for i, b := range pixels.Bands {
		bands[i] = export.Shape{Format: b.Format, Width: b.Width, Height: b.Height}
	}
	if err := checkEncoding(bands, pixels.Meaning, encoding); err != nil {
		return err
	}
	dtype, shape := export.Describe(bands, encoding)
	t.pixels, result.Pixels = pixels, &report.Pixels{Format: string(encoding.Format), DType: dtype, Shape: shape}
	if question := t.Options.Asked(); question != nil {
		result.Applied = &analysis.Applied{Options: *question}
	}
	return nil
}

func (t *task) writePixels(w io.Writer) error { return export.Write(w, t.pixels, t.Options.Encoding()) }
