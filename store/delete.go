package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/label"
)

const idLength = 2 * sha256.Size

var errDeleted = &fault.Error{Code: fault.NotFound, Detail: "the image was deleted, and its results with it: upload it and ask again"}

var errSweepPostponed = fault.New(fault.Unavailable, "the deletion is recorded, but the blob storage is failing: the bytes will be removed once it works")

// readsImage picks the items that read image $1.
const readsImage = "(image = $1 OR other_images IS NOT NULL AND other_images @> ARRAY[$1::text])"

// DeleteImage removes an image, its stacks, and all that was computed from them. Its items fail with not_found, lose their
// names, and leave their jobs' pooled statistics. Bytes that cannot be removed now go with a later Sweep.
// The file of a linked image is never touched.
func (s *Store) DeleteImage(ctx context.Context, id string) error {
	discards, err := s.deleteImage(ctx, id, "DELETE FROM images WHERE id = $1", label.Name(id))
	if err != nil {
		return err
	}
	return s.removeNow(ctx, discards)
}

// DeleteJob removes a job in any state, with its items and outputs. Its chunks find nothing left to do.
func (s *Store) DeleteJob(ctx context.Context, id string) error {
	if !isJobID(id) {
		return unknownJob(id)
	}
	var discards []discard
	found := false
	var batch pgx.Batch // A batch is one transaction.
	batch.Queue(lockExclusive, id)
	batch.Queue("SELECT FROM jobs WHERE id = $1 FOR UPDATE", id)
	batch.Queue("INSERT INTO discarded_blobs (key) SELECT output_key FROM items WHERE job = $1 AND output_key IS NOT NULL RETURNING "+discardColumns, id).
		Query(appendDiscards(&discards))
	batch.Queue("DELETE FROM jobs WHERE id = $1", id).Exec(func(tag pgconn.CommandTag) error { found = tag.RowsAffected() > 0; return nil })
	if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	if !found {
		return unknownJob(id)
	}
	return s.removeNow(ctx, discards)
}

func (s *Store) removeNow(ctx context.Context, discards []discard) error {
	if err := s.removeDiscards(ctx, discards); err != nil {
		return errors.Join(errSweepPostponed, err)
	}
	return nil
}

// deleteImage goes on only if the statement deletes the image's row.
func (s *Store) deleteImage(ctx context.Context, id, statement string, args ...any) (discards []discard, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockExclusive, label.Name(id)); err != nil {
			return err
		}
		deleted, err := tx.Exec(ctx, statement, args...)
		if err != nil {
			return err
		}
		if deleted.RowsAffected() == 0 {
			return UnknownImage(id)
		}
		if err := s.deleteStacksOf(ctx, tx, id, &discards); err != nil {
			return err
		}
		return s.erase(ctx, tx, id, s.node, &discards)
	})
	return discards, err
}

// deleteStacksOf deletes the stacks that need an image. Every node is told of them, this one too, since the caller does not know them.
func (s *Store) deleteStacksOf(ctx context.Context, tx pgx.Tx, member string, discards *[]discard) error {
	rows, _ := tx.Query(ctx, "DELETE FROM images WHERE id IN (SELECT stack FROM stack_members WHERE member = $1) RETURNING id", member)
	stacks, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, id := range stacks {
		if err == nil {
			err = s.erase(ctx, tx, id, "", discards)
		}
	}
	return err
}

// erase removes what is left of an image whose row is gone. The node that it names need not be told.
func (s *Store) erase(ctx context.Context, tx pgx.Tx, id, node string, discards *[]discard) error {
	var batch pgx.Batch
	batch.Queue("SELECT FROM jobs WHERE id IN (SELECT job FROM items WHERE "+readsImage+") ORDER BY id FOR NO KEY UPDATE", id)
	batch.Queue("SELECT pg_notify('subband_deleted', $1)", id+" "+node)
	batch.Queue("INSERT INTO discarded_blobs (key, image) VALUES ($1, $2) RETURNING "+discardColumns, imageKey(id), id).Query(appendDiscards(discards))
	batch.Queue("INSERT INTO discarded_blobs (key) SELECT output_key FROM items WHERE "+readsImage+
		" AND output_key IS NOT NULL RETURNING "+discardColumns, id).Query(appendDiscards(discards))
	// A name may be a patient's, and an earlier error may quote a linked file's.
	batch.Queue(`UPDATE items SET options = CASE WHEN options->'name' IS NULL THEN options ELSE (options::jsonb - 'name')::json END,
			error = CASE WHEN state = 'failed' THEN $2::json END
			WHERE `+readsImage+` AND (options->'name' IS NOT NULL OR state = 'failed')`, id, errDeleted)
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	return s.failItemsOf(ctx, tx, id)
}

// ListenForDeletions has a connection told of each image that is deleted. See DeletedElsewhere.
const ListenForDeletions = "LISTEN subband_deleted"

// DeletedElsewhere returns the image that a notification tells of, unless this Store deleted it.
func (s *Store) DeletedElsewhere(payload string) (id string, ok bool) {
	id, node, _ := strings.Cut(payload, " ")
	return id, node != s.node && len(id) == idLength
}

func (s *Store) failItemsOf(ctx context.Context, tx pgx.Tx, image string) error {
	rows, _ := tx.Query(ctx, `
		WITH lost AS (
			SELECT job, count(*) AS items, count(*) FILTER (WHERE state = 'succeeded') AS results
			FROM items WHERE `+readsImage+` AND state IN ('queued', 'succeeded') GROUP BY job
		), failing AS (
			UPDATE items SET state = 'failed', error = $2, result = NULL, tally = NULL, output_key = NULL, output_bytes = NULL, output_checksums = NULL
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
		p, err := lockPooling(ctx, tx, c.Job)
		if err == nil && c.Stale {
			err = p.recount(ctx, tx)
		}
		if err == nil {
			err = s.savePooling(ctx, tx, p)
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

func appendDiscards(list *[]discard) func(pgx.Rows) error {
	return func(rows pgx.Rows) (err error) {
		*list, err = pgx.AppendRows(*list, rows, pgx.RowToStructByPos[discard])
		return err
	}
}

// Sweep removes the blobs whose rows have been deleted. One that cannot be removed holds up no other.
func (s *Store) Sweep(ctx context.Context) (firstErr error) {
	for last := int64(0); ; {
		rows, _ := s.pool.Query(ctx, "SELECT "+discardColumns+" FROM discarded_blobs WHERE id > $1 ORDER BY id LIMIT 1000", last)
		page, err := pgx.CollectRows(rows, pgx.RowToStructByPos[discard])
		if err != nil || len(page) == 0 {
			return cmp.Or(err, firstErr)
		}
		firstErr, last = cmp.Or(firstErr, s.removeDiscards(ctx, page)), page[len(page)-1].ID
	}
}

func (s *Store) removeDiscards(ctx context.Context, discards []discard) (firstErr error) {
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
		if firstErr = cmp.Or(firstErr, err); err == nil {
			removed = append(removed, d.ID)
		}
	}
	_, err := s.pool.Exec(ctx, "DELETE FROM discarded_blobs WHERE id = ANY($1)", removed)
	return cmp.Or(firstErr, err)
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
