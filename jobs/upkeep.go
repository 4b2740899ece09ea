package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/subband-dev/subband/internal/fault"
)

var errSweepPostponed = fault.New(fault.Unavailable, "the image is deleted, but storage is in trouble: its bytes will be removed as soon as that is over")

// upkeep finishes what dead nodes left: their chunks and their deletions.
func (r *Runner) upkeep(ctx context.Context) {
	defer close(r.upkeepDone)
	failing := false
	for {
		err := errors.Join(r.rescue(ctx), r.store.Sweep(ctx))
		if err != nil && !failing && ctx.Err() == nil {
			r.logger.Warn("upkeep fails, and will be tried until it works", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

// rescue frees the chunks that nobody is working on, for which River itself would wait an hour.
// A live node always has a connection, named after its River client. A chunk of our own is lost
// when the database was away as it ended. Freeing one too many is harmless: see store.Record.
func (r *Runner) rescue(ctx context.Context) error {
	working := []int64{}
	for id := range r.working.Range {
		working = append(working, id.(int64))
	}
	rescued, err := r.store.Pool().Exec(ctx, `UPDATE river_job SET state = 'available'
		WHERE state = 'running' AND CASE attempted_by[cardinality(attempted_by)]
			WHEN $1 THEN id <> ALL($2) AND attempted_at < now() - interval '5 seconds'
			ELSE NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = attempted_by[cardinality(attempted_by)])
		END`, r.river.ID(), working)
	if n := rescued.RowsAffected(); n > 0 {
		r.logger.Info("resuming interrupted work", "chunks", n)
	}
	return err
}
