package store

import (
	"context"
	"crypto/sha256"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
)

var errDeleted = &fault.Error{Code: fault.NotFound, Detail: "the image was deleted, and its results with it: upload it and ask again"}

// readsImage picks the items that read image $1.
const readsImage = "(image = $1 OR other_images IS NOT NULL AND other_images @> ARRAY[$1::text])"

// DeleteImage removes an image and all that was computed from it. Its items fail with not_found,
// and leave their jobs' pooled statistics. The bytes go with the next Sweep.
func (s *Store) DeleteImage(ctx context.Context, id string) error {
	return s.deleteImage(ctx, id, "DELETE FROM images WHERE id = $1", cleanText(id))
}

// deleteImage goes on only if the statement deletes the image's row.
func (s *Store) deleteImage(ctx context.Context, id, statement string, args ...any) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockExclusive, cleanText(id)); err != nil {
			return err
		}
		deleted, err := tx.Exec(ctx, statement, args...)
		if err != nil {
			return err
		}
		if deleted.RowsAffected() == 0 {
			return UnknownImage(id)
		}
		var batch pgx.Batch
		batch.Queue("SELECT FROM jobs WHERE id IN (SELECT job FROM items WHERE "+readsImage+") ORDER BY id FOR NO KEY UPDATE", id)
		batch.Queue("SELECT pg_notify('subband_deleted', $1)", id+" "+s.node)
		batch.Queue("INSERT INTO discarded_blobs (key, image) VALUES ($1, $2)", imageKey(id), id)
		batch.Queue("INSERT INTO discarded_blobs (key) SELECT output_key FROM items WHERE "+readsImage+" AND output_key IS NOT NULL", id)
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		return s.failItemsOf(ctx, tx, id)
	})
}

// ListenForDeletions has a connection told of each image that is deleted. See DeletedElsewhere.
const ListenForDeletions = "LISTEN subband_deleted"

// DeletedElsewhere returns the image that a notification tells of, unless this Store deleted it.
func (s *Store) DeletedElsewhere(payload string) (id string, ok bool) {
	id, node, _ := strings.Cut(payload, " ")
	return id, node != s.node && len(id) == 2*sha256.Size
}

// ForgetImage drops what this node holds in memory of an image's file.
func (s *Store) ForgetImage(id string) { s.blobs.Forget(imageKey(id)) }

func (s *Store) failItemsOf(ctx context.Context, tx pgx.Tx, image string) error {
	rows, _ := tx.Query(ctx, `
		WITH lost AS (
			SELECT job, count(*) AS items, count(*) FILTER (WHERE state = 'succeeded') AS results
			FROM items WHERE `+readsImage+` AND state IN ('queued', 'succeeded') GROUP BY job
		), failing AS (
			UPDATE items SET state = 'failed', error = $2, result = NULL, tally = NULL, output_key = NULL, output_bytes = NULL
			WHERE `+readsImage+` AND state IN ('queued', 'succeeded')
		), changed AS (
			UPDATE jobs SET done = done - results, failed = failed + items, tally = CASE WHEN done > results THEN tally END,
				pooled = CASE WHEN done > results THEN pooled END, pass_waiting = NULL, pass_counts = NULL
			FROM lost WHERE id = job RETURNING id, results > 0 AND pooled IS NOT NULL AS stale, finished_at
		)
		SELECT id, stale FROM changed WHERE stale OR finished_at IS NULL`, image, errDeleted)
	type change struct {
		Job   string
		Stale bool
	}
	changes, err := pgx.CollectRows(rows, pgx.RowToStructByPos[change])
	if err != nil {
		return err
	}
	for _, c := range changes {
		l, err := lockLedger(ctx, tx, c.Job)
		if err == nil && c.Stale {
			err = l.recount(ctx, tx)
		}
		if err == nil {
			err = s.conclude(ctx, tx, l)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Sweep removes the blobs whose rows have been deleted.
func (s *Store) Sweep(ctx context.Context) error {
	type discarded struct {
		ID    int64
		Key   string
		Image *string
	}
	for {
		rows, _ := s.pool.Query(ctx, "SELECT id, key, image FROM discarded_blobs ORDER BY id LIMIT 1000")
		blobs, err := pgx.CollectRows(rows, pgx.RowToStructByPos[discarded])
		if err != nil || len(blobs) == 0 {
			return err
		}
		ids := make([]int64, len(blobs))
		for i, b := range blobs {
			if ids[i] = b.ID; b.Image != nil {
				err = s.removeImageBlob(ctx, *b.Image)
			} else {
				err = s.blobs.Remove(b.Key)
			}
			if err != nil {
				return err
			}
		}
		if _, err := s.pool.Exec(ctx, "DELETE FROM discarded_blobs WHERE id = ANY($1)", ids); err != nil {
			return err
		}
	}
}

// removeImageBlob spares the file if an upload has brought its image back, and holds new uploads off meanwhile.
func (s *Store) removeImageBlob(ctx context.Context, id string) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockExclusive, id); err != nil {
			return err
		}
		var wanted bool
		if err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM images WHERE id = $1)", id).Scan(&wanted); err != nil || wanted {
			return err
		}
		return s.blobs.Remove(imageKey(id))
	})
}
