package jobs

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/store"
)

// chunkBytes is about the most bytes of files in a chunk, which is the unit that nodes share out.
const chunkBytes = 256 << 20

// A chunk that fails twice, or takes the process down twice, goes on one item at a time.
// That ends every chunk long before River gives up.
const (
	sharedAttempts = 2
	mostAttempts   = math.MaxInt16
	retryDelay     = time.Second
)

// chunk is the argument of a River job: the items of Job from From up to To.
// With a Pass, it counts those items for the pooled distributions.
type chunk struct {
	Job  string `json:"job"`
	From int    `json:"from"`
	To   int    `json:"to"`
	Pass int    `json:"pass,omitempty"`
}

func (chunk) Kind() string { return "subband_chunk" }

// enqueue cuts a job into chunks, and returns the first index of each.
func (r *Runner) enqueue(ctx context.Context, tx pgx.Tx, job string, kind *ask.Kind, pass, total int) (starts []int, err error) {
	itemBytes, err := store.TypicalBytes(ctx, tx, job)
	if err != nil {
		return nil, err
	}
	size := min(kind.ChunkItems, 1+int(chunkBytes/max(itemBytes, 1)))
	var list []river.InsertManyParams
	for from := 0; from < total; from += size {
		// First chunks go first, so that a small job does not wait for all of a large one.
		options := &river.InsertOpts{Priority: 1 + min(from, 1)}
		list = append(list, river.InsertManyParams{Args: chunk{job, from, min(from+size, total), pass}, InsertOpts: options})
		starts = append(starts, from)
	}
	_, err = r.river.InsertManyFastTx(ctx, tx, list)
	return starts, err
}

type worker struct {
	river.WorkerDefaults[chunk]
	runner *Runner
}

func (w *worker) NextRetry(*river.Job[chunk]) time.Time { return time.Now().Add(retryDelay) }

func (w *worker) Work(ctx context.Context, job *river.Job[chunk]) error {
	r := w.runner
	r.working.Store(job.ID, true)
	defer r.working.Delete(job.ID)
	err := r.runChunk(backend.InBackground(ctx), job.Args, job.Attempt)
	switch {
	case err == nil:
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

func (r *Runner) runChunk(ctx context.Context, c chunk, attempt int) error {
	if c.Pass > 0 {
		return r.runPass(ctx, c, attempt)
	}
	job, err := r.store.StartJob(ctx, c.Job)
	if fault.CodeOf(err) == fault.NotFound || job.Finished != nil {
		return nil
	} else if err != nil {
		return err
	}
	items, err := r.store.QueuedItems(ctx, c.Job, c.From, c.To)
	if err != nil {
		return err
	}

	ctx, stop := r.untilFinal(ctx, c.Job)
	defer stop()
	if attempt > sharedAttempts {
		err = r.runOneByOne(ctx, job, items)
	} else if err = r.turns.Acquire(ctx, 1); err == nil {
		defer r.turns.Release(1)
		err = r.runItems(ctx, job, items)
	}
	if errors.Is(context.Cause(ctx), errFinal) {
		return nil
	}
	return err
}

var errFinal = errors.New("the job has ended")

// untilFinal returns a context that ends when the job does, so that cancelling it stops the engine.
func (r *Runner) untilFinal(ctx context.Context, id string) (context.Context, func()) {
	running, cancel := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		// Ending a query through its context would cost its connection.
		if job, err := r.Wait(ctx, id, running.Done()); err == nil && job.Finished != nil {
			cancel(errFinal)
		}
		close(stopped)
	}()
	return running, func() { cancel(nil); <-stopped }
}
