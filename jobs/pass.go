package jobs

import (
	"context"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/store"
)

// A part of a pass that keeps failing moves to the CPU, and at last counts only what it can.
// The pool then warns that its distributions are inexact.
const (
	passOnCPU    = 3
	passLastTry  = 5
	passSkipping = passLastTry + 1 // for an item that takes the process down
)

// runPass counts a chunk's good items for the pooled distributions.
func (r *Runner) runPass(ctx context.Context, c store.Chunk, attempt int) error {
	job, err := r.store.Job(ctx, c.Job)
	if fault.CodeOf(err) == fault.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	pass, err := r.store.Pass(ctx, c.Job, c.Pass, c.From)
	if pass == nil {
		return err
	}
	var total analysis.Counts
	if attempt < passSkipping {
		if err := r.inSpans(ctx, c, func(span store.Span) error { return r.count(ctx, job, span, pass, attempt, &total) }); err != nil {
			return err
		}
	}
	defer r.waiters.wake(c.Job)
	return r.store.RecordCounts(ctx, c.Job, c.Pass, c.From, total)
}

// count adds a span's counts to total.
func (r *Runner) count(ctx context.Context, job store.Job, span store.Span, pass *analysis.Pass, attempt int, total *analysis.Counts) error {
	items, err := r.store.PooledItems(ctx, job.ID, span.From, span.To)
	if err != nil {
		return err
	}
	if err := r.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.turns.Release(1)
	for i := range items {
		// Backends may round a lossy file differently, and a pass must meet the values that were pooled.
		if items[i].Options.Backend = items[i].Backend; attempt >= passOnCPU {
			items[i].Options.Backend = string(engine.CPU)
		}
	}
	inEngine := engine.NewJob()
	adjust := func(_ int, t *ask.Task) { t.Pass, t.Job = pass, inEngine }
	return r.inBatches(ctx, job, items, adjust, func(_ int, tasks []*ask.Task) error {
		for _, t := range tasks {
			if t.Err == nil {
				total.Merge(t.Counts)
			} else if attempt < passLastTry {
				return t.Err
			}
		}
		return nil
	})
}
