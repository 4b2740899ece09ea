// Package jobs is the durable queue. It runs a job's items on River, a chunk at a time, and then the further passes
// that pooled distributions need.
package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"golang.org/x/sync/semaphore"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/server/catalog"
	"github.com/subband-dev/subband/store"
)

const (
	workers = 8 // chunks in flight, so that one is read and one written while others compute

	// pollInterval bounds how late a change made by another node is noticed.
	pollInterval = 250 * time.Millisecond
)

// Config holds a Runner's settings.
type Config struct {
	Logger *slog.Logger
	Memory *memory.Pools

	// LeaveJobs makes this node submit jobs and answer waiting clients, but run no job's items.
	LeaveJobs bool
	// MaxQueuedItems is the backlog at which Submit refuses.
	MaxQueuedItems int64
	Keep           Retention
	// One of these is told of each item, once its outcome is recorded.
	ItemSucceeded func(engine.Usage)
	ItemFailed    func(fault.Code)
}

// Runner runs jobs until it is stopped.
type Runner struct {
	store   *store.Store
	catalog *catalog.Catalog
	ask     *ask.Service
	logger  *slog.Logger
	memory  *memory.Pools

	maxQueuedItems int64
	itemSucceeded  func(engine.Usage)
	itemFailed     func(fault.Code)

	river   *river.Client[pgx.Tx]
	turns   *semaphore.Weighted // one for each chunk that runs, or all for an item that must run alone
	working sync.Map            // the ids of the River jobs in progress here
	active  activeJobs
	waiters waiters

	stopUpkeep context.CancelFunc
	upkeep     sync.WaitGroup
	lease      lease
	deletions  deletions
}

// Start begins to work on the store's jobs, those left by an earlier run included.
func Start(ctx context.Context, s *store.Store, images *catalog.Catalog, service *ask.Service, c Config) (*Runner, error) {
	r := &Runner{store: s, catalog: images, ask: service, logger: c.Logger, memory: c.Memory, maxQueuedItems: c.MaxQueuedItems,
		itemSucceeded: c.ItemSucceeded, itemFailed: c.ItemFailed,
		turns: semaphore.NewWeighted(workers), active: activeJobs{byID: map[string]*activeJob{}}, deletions: newDeletions()}
	ctx = context.WithoutCancel(ctx)
	if err := r.startQueue(ctx, c.LeaveJobs); err != nil {
		return nil, fmt.Errorf("starting the queue: %w", err)
	}
	ctx, r.stopUpkeep = context.WithCancel(ctx)
	r.startUpkeep(ctx, c.Keep)
	return r, nil
}

func (r *Runner) startQueue(ctx context.Context, leaveJobs bool) (err error) {
	config := &river.Config{
		ID:                   r.store.Node(),
		Workers:              river.NewWorkers(),
		FetchCooldown:        river.FetchCooldownMin,
		FetchPollInterval:    pollInterval,
		JobTimeout:           -1,
		RescueStuckJobsAfter: 365 * 24 * time.Hour, // Leases tell stuck from slow.
		SoftStopTimeout:      5 * time.Second,
		Logger:               slog.New(warningsOnly{r.logger.Handler()}),
	}
	river.AddWorker(config.Workers, &worker{runner: r})
	if !leaveJobs {
		config.Queues = map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workers}}
	}
	if r.river, err = river.NewClient(riverpgxv5.New(r.store.Pool()), config); err != nil || leaveJobs {
		return err
	}
	return r.river.Start(ctx)
}

// Stop gives running chunks a few seconds to finish. The rest run again later.
func (r *Runner) Stop(ctx context.Context) error {
	defer r.upkeep.Wait()
	defer r.stopUpkeep()
	return r.river.Stop(ctx)
}

// Submit records a job, durably. With a key that an earlier job had, it returns that job.
func (r *Runner) Submit(ctx context.Context, request store.Request) (store.Job, error) {
	_, _, queued, err := r.store.Backlog(ctx)
	if err != nil {
		return store.Job{}, err
	}
	if queued >= r.maxQueuedItems {
		request.Refusal = fault.New(fault.QueueFull, "%d items are waiting, and --max-queued-items is %d: send the job again later", queued, r.maxQueuedItems)
	}
	request.ChunkItems = ask.KindNamed(request.Kind).ChunkItems
	return r.store.CreateJob(ctx, request)
}

// Delete removes a job with its items and outputs, and stops its work.
func (r *Runner) Delete(ctx context.Context, id string) error {
	defer r.waiters.wake(id)
	return r.store.DeleteJob(ctx, id)
}

// Cancel ends a job, keeping the outcomes that it has.
func (r *Runner) Cancel(ctx context.Context, id string) (store.Job, error) {
	job, err := r.store.CancelJob(ctx, id)
	r.waiters.wake(job.ID)
	return job, err
}

// warningsOnly hides River's running commentary.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
