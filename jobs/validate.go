package jobs

import (
	"context"
	"time"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
)

// validationBytes covers the strip of samples that a validation holds.
const validationBytes = 128 << 20

func (r *Runner) validateAll(ctx context.Context, tasks []*task) error {
	parallel.For(len(tasks), func(i int) {
		if t := tasks[i]; t.err == nil {
			t.err = r.validate(ctx, t)
		}
	})
	return ctx.Err()
}

func (r *Runner) validate(ctx context.Context, t *task) error {
	queued, memory := time.Now(), min(validationBytes, r.pixelBudget)
	if err := r.pixels.Acquire(ctx, memory); err != nil {
		return err
	}
	defer r.pixels.Release(memory)
	start := time.Now()
	v, err := r.engine.Validate(ctx, r.request(t))
	if err != nil {
		return err
	}
	t.result = &report.Result{
		Image: t.Image, Validation: &v,
		Backend:  report.Backend{Kind: string(v.Backend), Device: v.Device, Cache: "bypass"},
		Warnings: append([]fault.Warning{}, v.Warnings...),
		Timings:  report.Timings{Queue: report.Milliseconds(t.waited + start.Sub(queued)), Execute: report.Milliseconds(time.Since(start))},
	}
	if c := v.Coding; c != nil {
		t.result.Region, t.result.Frames = [4]int{0, 0, c.Width, c.Height}, c.Frames
	}
	return nil
}
