package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
)

var errDeleted = &fault.Error{Code: fault.NotFound, Detail: "the image was deleted, and its results with it: upload it and ask again"}

var errSweepPostponed = fault.New(fault.Unavailable, "the image is deleted, but storage is in trouble: its bytes will be removed as soon as that is over")

// readsImage picks the items that read image $1.
const readsImage = "(image = $1 OR other_images IS NOT NULL AND other_images @> ARRAY[$1::text])"

// DeleteImage removes an image and all that was computed from it. Its items fail with not_found,
// and leave their jobs' pooled statistics. Bytes that cannot be removed now go with a later Sweep.
func (s *Store) DeleteImage(ctx context.Context, id string) error {
	discards, err := s.deleteImage(ctx, id, "DELETE FROM images WHERE id = $1", cleanText(id))
	if err != nil {
		return err
	}
	if err := s.removeDiscards(ctx, discards); err != nil {
		return errors.Join(errSweepPostponed, err)
	}
	return nil
}

// deleteImage goes on only if the statement deletes the image's row.
func (s *Store) deleteImage(ctx context.Context, id, statement string, args ...any) (discards []discard, err error) {
	collect := func(rows pgx.Rows) (err error) {
		discards, err = pgx.AppendRows(discards, rows, pgx.RowToStructByPos[discard])
		return err
	}
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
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
		batch.Queue("INSERT INTO discarded_blobs (key, image) VALUES ($1, $2) RETURNING "+discardColumns, imageKey(id), id).Query(collect)
		batch.Queue("INSERT INTO discarded_blobs (key) SELECT output_key FROM items WHERE "+readsImage+
			" AND output_key IS NOT NULL RETURNING "+discardColumns, id).Query(collect)
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		return s.failItemsOf(ctx, tx, id)
	})
	return discards, err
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

// A discard is a blob whose row is gone.
type discard struct {
	ID    int64
	Key   string
	Image *string
}

const discardColumns = "id, key, image"

// Sweep removes the blobs whose rows have been deleted. One that cannot be removed holds up no other.
func (s *Store) Sweep(ctx context.Context) (trouble error) {
	for last := int64(0); ; {
		rows, _ := s.pool.Query(ctx, "SELECT "+discardColumns+" FROM discarded_blobs WHERE id > $1 ORDER BY id LIMIT 1000", last)
		page, err := pgx.CollectRows(rows, pgx.RowToStructByPos[discard])
		if err != nil || len(page) == 0 {
			return cmp.Or(err, trouble)
		}
		trouble, last = cmp.Or(trouble, s.removeDiscards(ctx, page)), page[len(page)-1].ID
	}
}

func (s *Store) removeDiscards(ctx context.Context, discards []discard) (trouble error) {
	var removed []int64
	for _, d := range discards {
		err := ctx.Err()
		if err != nil {
			return err
		} else if d.Image != nil {
			err = s.removeImageBlob(ctx, *d.Image)
		} else {
			err = s.blobs.Remove(d.Key)
		}
		if trouble = cmp.Or(trouble, err); err == nil {
			removed = append(removed, d.ID)
		}
	}
	_, err := s.pool.Exec(ctx, "DELETE FROM discarded_blobs WHERE id = ANY($1)", removed)
	return cmp.Or(trouble, err)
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
