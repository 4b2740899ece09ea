package ask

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
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/options"
)

// Task is one input with its options, and then its answer.
type Task struct {
	Image   string // the id that the result reports
	Options options.Set
	Inputs  []engine.Input // one, or one for each of Options.Images
	Pass    *analysis.Pass // a further pass for pooled distributions, which gives Counts and no Result
	Waited  time.Duration  // before it reached the engine
	// Confirm, if set, checks all of a stored file against its id. Only a validation calls it.
	Confirm func(context.Context) error
	Job     *engine.Job // of which the task is an item, or nil
	// Ended, if set, is called as soon as the task has run: before the delivery, on any goroutine.
	Ended func()

	// Err is why the task failed. One that has it from the start is only delivered.
	Err    error
	Result *report.Result
	Pool   analysis.Pool // the task's share of pooled statistics
	Counts analysis.Counts
	Usage  engine.Usage
	Output func(io.Writer) error // writes the file of a kind that has one; valid until the delivery returns

	work        *engine.Work
	hostBytes   int64  // that its result and its index take
	pixelBytes  int64  // that its pixels take, with the copies that writing them needs
	rowBytes    int64  // the part of hostBytes that writing very wide pixels takes
	closeOutput func() // or nil
	room        *room  // of its pixels
	read        *read  // if it is for patches

	releaseResults func() // gives back the hostBytes of its whole batch
}

// WithHints adds what options say of a file's bytes to what its input does.
func WithHints(input engine.Input, o options.Set) engine.Input {
	input.Hints.DType, input.Hints.Partial = cmp.Or(o.DType, input.Hints.DType), o.Partial
	input.Hints.Resolution = o.Resolution
	if o.PagesAsFrames { // The caches know the file with its channels.
		input.ID, input.Hints.PagesAsFrames = "", true
	}
	return input
}

func (s *Service) request(t *Task) engine.Request {
	o := &t.Options
	request := engine.Request{Input: WithHints(t.Inputs[0], *o), Options: o.Plan(), Analysis: o.Asked(), Pass: t.Pass, Backend: s.BackendOf(*o)}
	request.Profile, request.Job = o.Profile, t.Job
	for i, n := range o.Images {
		request.Images = append(request.Images,
			engine.Named{Name: n.Name, Input: WithHints(t.Inputs[i], *o), Options: n.Options.Plan(), Reading: n.Options.Reading})
	}
	return request
}

func unfailed(tasks []*Task) []*Task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t *Task) bool { return t.Err != nil })
}

// runWork runs prepared tasks together, and has take finish each that succeeds.
func (s *Service) runWork(ctx context.Context, tasks []*Task, take func(*Task, *engine.Result)) {
	tasks = unfailed(tasks)
	work := make([]*engine.Work, len(tasks))
	for i, t := range tasks {
		work[i] = t.work
	}
	s.engine.RunEach(ctx, work, func(i int, from *engine.Result) {
		t := tasks[i]
		defer func() { t.work = nil }() // It holds the file's index.
		if from.Err != nil {
			t.end(s.offerPartial(t, from.Err))
			return
		}
		t.Usage = from.Usage()
		t.end(parallel.Guard(func() error { take(t, from); return nil }))
	})
}

func (t *Task) end(err error) {
	t.Err = err
	if t.Ended != nil {
		t.Ended()
	}
}

// offerPartial names the other way out, if the file is cut short and has enough to open.
func (s *Service) offerPartial(t *Task, err error) error {
	if fault.CodeOf(err) != fault.Truncated || t.Options.Partial {
		return err
	}
	input := WithHints(t.Inputs[0], t.Options)
	input.ID, input.Hints.Partial = "", true
	if _, still := s.engine.Inspect(input); still != nil {
		return err
	}
	return fmt.Errorf("%w, or take what it holds with partial=true", err)
}

// newResult has what statistics and pixels both report.
func (t *Task) newResult(from *engine.Result) *report.Result {
	s, ran := from.Selection, report.Backend{Kind: string(from.Backend), Device: from.Device, Cache: from.Cache.String()}
	if from.OnHost {
		ran.Decompressed = "host"
	}
	return &report.Result{
		Image: t.Image, Images: t.Options.ImageIDs(),
		Region: [4]int{s.Region.Min.X, s.Region.Min.Y, s.Region.Dx(), s.Region.Dy()},
		Reduce: s.Reduce, Level: s.Level, Frame: s.Frames[0], Frames: max(len(s.Frames), len(from.Frames)),
		Partial:     slices.ContainsFunc(from.Warnings, func(w fault.Warning) bool { return w.Code == "partial" }),
		SensingTime: s.SensingTime(),
		Backend:     ran,
		Warnings:    append([]fault.Warning{}, from.Warnings...),
		Timings: report.Timings{Queue: report.Milliseconds(t.Waited + from.Queue),
			Prepare: report.Milliseconds(from.Prepare), Execute: report.Milliseconds(from.Execute)},
	}
}
