// Package jobs puts questions to the engine and keeps the answers. A job of many items runs on
// River, a chunk at a time; a question that a client is waiting for runs at once.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"golang.org/x/sync/semaphore"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/store"
)

// The kinds of job.
const (
	Stats    = "stats"
	Decode   = "decode"
	Validate = "validate"
)

const (
	workers = 4 // chunks in flight, so that one is read and one written while others compute

	// pixelBudget bounds the decoded pixels in memory. A larger output runs alone.
	pixelBudget = 2 << 30

	// pollInterval bounds how late a change made by another node is noticed.
	pollInterval = 250 * time.Millisecond
)

// Runner runs jobs until it is stopped.
type Runner struct {
	store   *store.Store
	engine  *engine.Engine
	backend engine.Backend
	logger  *slog.Logger

	river   *river.Client[pgx.Tx]
	pixels  *semaphore.Weighted
	working sync.Map // the ids of the River jobs in progress here
	waiters waiters

	stopUpkeep context.CancelFunc
	upkeepDone chan struct{}
}

// Start begins to work on the store's jobs, those left by an earlier run included. Requests that
// name no backend get the given one.
func Start(ctx context.Context, s *store.Store, e *engine.Engine, backend engine.Backend, logger *slog.Logger) (*Runner, error) {
	r := &Runner{store: s, engine: e, backend: backend, logger: logger,
		pixels: semaphore.NewWeighted(pixelBudget), upkeepDone: make(chan struct{})}
	registry := river.NewWorkers()
	river.AddWorker(registry, &worker{runner: r})
	var err error
	r.river, err = river.NewClient(riverpgxv5.New(s.Pool()), &river.Config{
		ID:                s.Pool().Config().ConnConfig.RuntimeParams["application_name"],
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workers}},
		Workers:           registry,
		FetchCooldown:     river.FetchCooldownMin,
		FetchPollInterval: pollInterval,
		JobTimeout:        -1,
		MaxAttempts:       mostAttempts,
		SoftStopTimeout:   5 * time.Second,
		Logger:            slog.New(warningsOnly{logger.Handler()}),
	})
	if err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	if err := r.river.Start(ctx); err != nil {
		return nil, fmt.Errorf("starting the queue: %w", err)
	}
	ctx, r.stopUpkeep = context.WithCancel(ctx)
	go r.upkeep(ctx)
	return r, nil
}

// Stop gives running chunks a few seconds to finish. The rest run again later.
func (r *Runner) Stop(ctx context.Context) error {
	r.stopUpkeep()
	<-r.upkeepDone
	return r.river.Stop(ctx)
}

// Submit records a job, durably. With a key that an earlier job had, it returns that job.
func (r *Runner) Submit(ctx context.Context, request store.Request) (store.Job, error) {
	return r.store.CreateJob(ctx, request, func(tx pgx.Tx, job string) error {
		if request.Total == 0 {
			return nil
		}
		_, err := r.river.InsertManyFastTx(ctx, tx, chunks(job, request.Kind, request.Total))
		return err
	})
}

// Cancel ends a job, keeping the outcomes that it has.
func (r *Runner) Cancel(ctx context.Context, id string) (store.Job, error) {
	job, err := r.store.CancelJob(ctx, id)
	r.waiters.wake(job.ID)
	return job, err
}

// DeleteImage removes an image with its bytes, results, outputs and cache entries.
func (r *Runner) DeleteImage(ctx context.Context, id string) error {
	ctx = context.WithoutCancel(ctx) // A client that leaves must not strand the cache entries.
	if err := r.store.DeleteImage(ctx, id); err != nil {
		return err
	}
	r.engine.Forget(id)
	if err := r.store.Sweep(ctx); err != nil {
		return errors.Join(errSweepPostponed, err)
	}
	return nil
}

// warningsOnly hides River's running commentary.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
