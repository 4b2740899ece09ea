package jobs

import (
	"context"
	"errors"
	"time"
)

// Retention says how long things are kept. A zero is for ever.
type Retention struct {
	Jobs, Outputs time.Duration // from the job's end
	Images        time.Duration // from the last upload
}

// interval is short enough that nothing outstays its time by much.
func (k Retention) interval() time.Duration {
	interval := time.Minute
	for _, age := range []time.Duration{k.Jobs, k.Outputs, k.Images} {
		if age > 0 {
			interval = min(interval, max(age/10, time.Second))
		}
	}
	return interval
}

// startUpkeep gives each periodic task a goroutine, so that a long one delays no other.
func (r *Runner) startUpkeep(ctx context.Context, keep Retention) {
	schedule := func(name string, interval time.Duration, do func(context.Context) error) {
		r.upkeep.Go(func() { r.repeat(ctx, name, interval, func() error { return do(ctx) }) })
	}
	r.lease.note(nil)
	r.upkeep.Go(func() { r.keepLease(ctx) })
	r.upkeep.Go(func() { r.forgetDeleted(ctx) })
	schedule("removing deleted files", time.Second, r.store.Sweep)
	schedule("removing what crashes left", time.Minute, r.sweepLeftovers)
	schedule("applying retention", keep.interval(), func(ctx context.Context) error { return r.expire(ctx, keep) })
}

// repeat logs only the first of a run of failures.
func (r *Runner) repeat(ctx context.Context, name string, interval time.Duration, do func() error) {
	for failing := false; ; {
		err := do()
		if err != nil && !failing && ctx.Err() == nil {
			r.logger.Warn(name+" fails, and will be tried until it works", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}

func (r *Runner) sweepLeftovers(ctx context.Context) error {
	removed, err := r.store.SweepOrphans(ctx)
	if removed > 0 {
		r.logger.Info("removed files that no row names", "files", removed)
	}
	return errors.Join(err, r.store.Blobs().SweepStaging())
}

func (r *Runner) expire(ctx context.Context, keep Retention) error {
	var jobs, outputs, images int64
	var errs [3]error
	if keep.Jobs > 0 {
		jobs, errs[0] = r.store.ExpireJobs(ctx, keep.Jobs)
	}
	if keep.Outputs > 0 {
		outputs, errs[1] = r.store.ExpireOutputs(ctx, keep.Outputs)
	}
	if keep.Images > 0 {
		images, errs[2] = r.expireImages(ctx, keep.Images)
	}
	if jobs+outputs+images > 0 {
		r.logger.Info("deleted what has expired", "jobs", jobs, "outputs", outputs, "images", images)
	}
	return errors.Join(errs[:]...)
}

func (r *Runner) expireImages(ctx context.Context, age time.Duration) (total int64, err error) {
	for {
		deleted, err := r.store.ExpireImages(ctx, age)
		for _, id := range deleted {
			r.catalog.Forget(id)
		}
		if total += int64(len(deleted)); err != nil || len(deleted) == 0 {
			return total, err
		}
	}
}
