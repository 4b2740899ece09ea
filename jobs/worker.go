package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/store"
)

// A chunk that fails twice, or takes the process down twice, goes on one item at a time.
// That ends every chunk long before River gives up.
const (
	sharedAttempts = 2
	retryDelay     = time.Second
)

type worker struct {
	river.WorkerDefaults[store.Chunk]
	runner *Runner
}

func (w *worker) NextRetry(*river.Job[store.Chunk]) time.Time { return time.Now().Add(retryDelay) }

func (w *worker) Work(ctx context.Context, job *river.Job[store.Chunk]) error {
	r := w.runner
	r.working.Store(job.ID, true)
	defer r.working.Delete(job.ID)
	err := r.runChunk(backend.InBackground(ctx), job.Args, job.Attempt)
	switch {
	case err == nil, r.isDeleted(ctx, job.Args.Job):
		r.logger.Debug("chunk done", "job", job.Args.Job, "from", job.Args.From, "to", job.Args.To, "attempt", job.Attempt)
		return nil
	case ctx.Err() != nil:
		return river.JobSnooze(0) // We are stopping. A snooze is not counted as an attempt.
	}
	r.logger.Warn("a chunk failed, and will run again", "job", job.Args.Job, "from", job.Args.From, "error", err)
	if r.store.Ping(ctx) != nil {
		return river.JobSnooze(retryDelay) // An outage is not the chunk's fault.
	}
	return err
}

func (r *Runner) isDeleted(ctx context.Context, job string) bool {
	_, err := r.store.Job(ctx, job)
	return fault.CodeOf(err) == fault.NotFound
}

func (r *Runner) runChunk(ctx context.Context, c store.Chunk, attempt int) error {
	if c.Pass > 0 {
		return r.runPass(ctx, c, attempt)
	}
	job, leave, err := r.join(ctx, c.Job)
	defer leave()
	if fault.CodeOf(err) == fault.NotFound || err == nil && job.Finished != nil {
		return nil
	} else if err != nil {
		return err
	}
	ctx = job.running
	err = r.inSpans(ctx, c, func(span store.Span) error {
		items, err := r.store.QueuedItems(ctx, c.Job, span.From, span.To)
		if err != nil {
			return err
		} else if attempt > sharedAttempts {
			return r.runOneByOne(ctx, job, items)
		}
		if err := r.turns.Acquire(ctx, 1); err != nil {
			return err
		}
		defer r.turns.Release(1)
		return r.runItems(job, items)
	})
	if errors.Is(context.Cause(ctx), errFinal) {
		return nil
	}
	return err
}
