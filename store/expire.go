package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
)

// endedBefore picks a few of the jobs that ended before $1. The ids from $2 on are younger than that.
const endedBefore = "SELECT id FROM jobs WHERE finished_at < $1 AND id < $2"

// repeatFor runs a statement about the jobs that ended at least age ago, until it changes nothing.
func (s *Store) repeatFor(ctx context.Context, age time.Duration, sql string) (total int64, err error) {
	cutoff := time.Now().Add(-age)
	for {
		var count int64
		err := s.pool.QueryRow(ctx, sql, cutoff, fmt.Sprintf("%012x%020x", max(cutoff.UnixMilli(), 0), 0)).Scan(&count)
		if total += count; err != nil || count == 0 {
			return total, err
		}
	}
}

// ExpireJobs deletes the jobs that ended at least age ago, with their items. Their outputs go with the next Sweep.
func (s *Store) ExpireJobs(ctx context.Context, age time.Duration) (int64, error) {
	return s.repeatFor(ctx, age, `
		WITH gone AS (
			DELETE FROM jobs WHERE id IN (`+endedBefore+` ORDER BY id LIMIT 100 FOR UPDATE SKIP LOCKED) RETURNING id
		), discarded AS (
			INSERT INTO discarded_blobs (key) SELECT output_key FROM items JOIN gone ON id = job WHERE output_key IS NOT NULL
		)
		SELECT count(*) FROM gone`)
}

// ExpireOutputs discards the outputs of the jobs that ended at least age ago, and keeps their results.
func (s *Store) ExpireOutputs(ctx context.Context, age time.Duration) (int64, error) {
	return s.repeatFor(ctx, age, `
		WITH expired AS (
			SELECT job, index, output_key FROM items WHERE output_key IS NOT NULL AND job IN (`+endedBefore+`)
			LIMIT 1000 FOR NO KEY UPDATE SKIP LOCKED
		), cleared AS (
			UPDATE items SET output_key = NULL, output_bytes = NULL, output_checksums = NULL FROM expired
			WHERE items.job = expired.job AND items.index = expired.index
		), discarded AS (
			INSERT INTO discarded_blobs (key) SELECT output_key FROM expired
		)
		SELECT count(*) FROM expired`)
}

// imageExpired holds for an image that was last uploaded before $1, and that no item waits for, even through a stack.
const imageExpired = `uploaded_at < $1
	AND NOT EXISTS (SELECT FROM items WHERE image = images.id AND state = 'queued')
	AND NOT EXISTS (SELECT FROM items WHERE other_images IS NOT NULL AND other_images @> ARRAY[images.id] AND state = 'queued')
	AND NOT EXISTS (SELECT FROM stack_members, items WHERE member = images.id AND image = stack AND state = 'queued')
	AND NOT EXISTS (SELECT FROM stack_members, items WHERE member = images.id
		AND other_images IS NOT NULL AND other_images @> ARRAY[stack] AND state = 'queued')`

// ExpireImages deletes, as DeleteImage does, some of the images last uploaded at least age ago.
// It returns their ids, also with an error. Call it until it returns none.
func (s *Store) ExpireImages(ctx context.Context, age time.Duration) (deleted []string, err error) {
	cutoff := time.Now().Add(-age)
	rows, _ := s.pool.Query(ctx, "SELECT id FROM images WHERE "+imageExpired+" ORDER BY uploaded_at LIMIT 100", cutoff)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		// Another node may have been first, or an upload may have renewed the image.
		if _, err := s.deleteImage(ctx, id, "DELETE FROM images WHERE id = $2 AND "+imageExpired, cutoff, id); err == nil {
			deleted = append(deleted, id)
		} else if fault.CodeOf(err) != fault.NotFound {
			return deleted, err
		}
	}
	return deleted, nil
}
