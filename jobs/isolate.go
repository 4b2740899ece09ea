package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/store"
)

// An item whose chunk failed, or took the process down, sharedAttempts times is retried in ever stricter isolation.
// Each attempt is counted in the database before it starts, so a crash moves the item on. The later
// steps get two attempts, since a kill from outside looks the same as a crash.
const (
	runByItself = 1 // in a batch of its own
	runAlone    = 2 // with no other chunk running here, so that no other can be to blame
	runOnCPU    = 4 // the same, and away from the GPU's driver
	lastRun     = 5
)

func (r *Runner) runOneByOne(ctx context.Context, job *activeJob, items []store.Item) (trouble error) {
	for i, item := range items {
		// An outage must not use up the items' runs.
		if i == 0 || trouble != nil {
			if err := r.store.Ping(ctx); err != nil {
				return err
			}
		}
		trouble = cmp.Or(trouble, r.runIsolated(ctx, job, item))
	}
	return trouble
}

func (r *Runner) runIsolated(ctx context.Context, job *activeJob, item store.Item) error {
	turns := int64(1)
	if item.LoneRuns >= runByItself {
		turns = workers
	}
	if err := r.turns.Acquire(ctx, turns); err != nil {
		return err
	}
	defer r.turns.Release(turns)
	attempt, err := r.store.CountLoneRun(ctx, job.ID, item.Index)
	if err != nil {
		return err
	}
	if attempt >= runAlone {
		r.logger.Warn("an item has failed to run by itself", "job", job.ID, "index", item.Index, "image", item.Image, "times", attempt-1)
	}
	if attempt > lastRun {
		return r.record(job, []*finishedItem{{outcome: store.Outcome{Index: item.Index, Error: givenUp(item)}}})
	}
	if attempt >= runOnCPU && r.ask.BackendOf(item.Options) != engine.GPU {
		item.Options.Backend = string(engine.CPU)
	}
	if err = r.runItems(job, []store.Item{item}); err != nil && r.store.Ping(ctx) != nil {
		// We are stopping, or storage is away.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		return errors.Join(err, r.store.ForgiveLoneRun(ctx, job.ID, item.Index))
	}
	return err
}

func givenUp(item store.Item) *fault.Error {
	return &fault.Error{Code: fault.Unavailable, Detail: fmt.Sprintf("%d attempts at image %s alone were cut off, by a storage failure "+
		"or the end of the server's process: see the server's log, and upload the file again", lastRun, item.Image)}
}
