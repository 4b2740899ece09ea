package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/storage/blob"
)

// Outcome is what came of running an item: an Error, or a Result with its Tally or Output.
type Outcome struct {
	Index  int
	Images []string // all that the item reads
	Error  *fault.Error
	Result *report.Result
	Tally  analysis.Pool
	Output *blob.Staged
}

// Recorded tells what came of a Record.
type Recorded struct {
	Outcomes []Outcome // as they were written
	Last     bool      // they left the job no item without one
}

// Record writes the outcomes of those items that have none yet, so that a second run never counts
// twice. An item whose image was deleted meanwhile fails instead, and a job that was deleted takes nothing.
//
// Chunks write their items side by side, and take turns only at the job's row. Those who lock a job
// before its items, to cancel it or to delete an image, are held off by admit.
func (s *Store) Record(ctx context.Context, job string, outcomes []Outcome) (recorded Recorded, err error) {
	slices.SortFunc(outcomes, func(a, b Outcome) int { return a.Index - b.Index }) // so that two runs lock their items in one order
	keys, err := s.publishOutputs(job, outcomes)
	if err == nil {
		err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
			recorded, err = s.record(ctx, tx, job, outcomes, keys)
			return err
		})
	}
	if err != nil {
		recorded = Recorded{}
	}
	if errors.Is(err, pgx.ErrNoRows) { // The job is gone.
		err = nil
	}
	if len(keys) > 0 {
		err = errors.Join(err, s.removeUnrecorded(ctx, job, keys))
	}
	return recorded, err
}

func (s *Store) record(ctx context.Context, tx pgx.Tx, job string, outcomes []Outcome, keys map[int]string) (Recorded, error) {
	total, present, err := admit(ctx, tx, job, outcomes)
	if err != nil {
		return Recorded{}, err
	}
	outcomes = failDeleted(outcomes, present)
	// Nearly always all are written, so they are pooled while the database works.
	var pool analysis.Pool
	var merging errgroup.Group
	merging.Go(func() error { return parallel.Guard(func() error { pool = poolOf(outcomes); return nil }) })
	written, err := writeItems(ctx, tx, job, outcomes, keys, total <= countedItems)
	if err := cmp.Or(err, merging.Wait()); err != nil || len(written) == 0 {
		return Recorded{}, err
	}
	if len(written) < len(outcomes) {
		pool = poolOf(written)
	}
	last, err := s.settle(ctx, tx, job, written, pool)
	return Recorded{written, last}, err
}

// publishOutputs gives each output a key of its own, so that a late finisher replaces nothing.
func (s *Store) publishOutputs(job string, outcomes []Outcome) (map[int]string, error) {
	keys, files := map[int]string{}, map[string]*blob.Staged{}
	for _, o := range outcomes {
		if o.Output != nil {
			keys[o.Index] = fmt.Sprintf("outputs/%s/%s-%d-%s", job[len(job)-2:], job, o.Index, rand.Text()[:8])
			files[keys[o.Index]] = o.Output
		}
	}
	return keys, s.blobs.Publish(files)
}

// removeUnrecorded asks the database which outputs it took, since a commit that reports an error may have happened.
func (s *Store) removeUnrecorded(ctx context.Context, job string, keys map[int]string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	var indexes []int
	for index := range keys {
		indexes = append(indexes, index)
	}
	var recorded []string
	var batch pgx.Batch
	batch.Queue("SELECT FROM jobs WHERE id = $1 FOR SHARE", job) // waits out such a commit
	batch.Queue("SELECT array_agg(output_key) FROM items WHERE job = $1 AND index = ANY($2) AND output_key IS NOT NULL", job, indexes).
		QueryRow(func(row pgx.Row) error { return row.Scan(&recorded) })
	if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	var errs []error
	for _, key := range keys {
		if !slices.Contains(recorded, key) {
			errs = append(errs, s.blobs.Remove(key))
		}
	}
	return errors.Join(errs...)
}

// admit holds off the job's cancellation and deletion, and the deletion of the outcomes' images. It returns the
// number of the job's items, and which of those images are stored.
func admit(ctx context.Context, tx pgx.Tx, job string, outcomes []Outcome) (total int, present map[string]bool, err error) {
	images := make([]string, 0, len(outcomes))
	for _, o := range outcomes {
		images = append(images, cleanIDs(o.Images)...)
	}
	present = make(map[string]bool, len(images))
	var batch pgx.Batch
	batch.Queue(lockShared, job)
	batch.Queue("SELECT total FROM jobs WHERE id = $1", job).QueryRow(func(row pgx.Row) error { return row.Scan(&total) })
	batch.Queue("SELECT id FROM images WHERE id = ANY($1) FOR KEY SHARE", images).Query(func(rows pgx.Rows) error {
		var id string
		_, err := pgx.ForEachRow(rows, []any{&id}, func() error { present[id] = true; return nil })
		return err
	})
	err = tx.SendBatch(ctx, &batch).Close()
	return total, present, err
}

func failDeleted(outcomes []Outcome, present map[string]bool) []Outcome {
	checked := slices.Clone(outcomes)
	for i, o := range outcomes {
		for _, image := range o.Images {
			if o.Error == nil && !present[image] {
				checked[i] = Outcome{Index: o.Index, Error: errDeleted}
			}
		}
	}
	return checked
}

// pool is what an item that succeeded adds to its job's.
func (o Outcome) pool() analysis.Pool {
	if o.Result.Bands == nil {
		return analysis.PoolOfWarnings(o.Result.Warnings)
	}
	return o.Tally
}

func poolOf(outcomes []Outcome) (pool analysis.Pool) {
	for _, o := range outcomes {
		if o.Error == nil {
			pool.Merge(o.pool())
		}
	}
	return pool
}

// settle adds outcomes and their pool to the job's row. A job's chunks take turns here, so it does as little as it can.
func (s *Store) settle(ctx context.Context, tx pgx.Tx, job string, written []Outcome, pool analysis.Pool) (last bool, err error) {
	p, err := lockPooling(ctx, tx, job)
	if err != nil {
		return false, err
	}
	for _, o := range written {
		if o.Error == nil {
			p.newlyDone++
		} else {
			p.newlyFailed++
		}
	}
	p.open -= len(written)
	p.pool.Merge(pool)
	return p.open == 0, s.savePooling(ctx, tx, p)
}

// countedItems is the size up to which a job keeps each item's count of every value. They serve only
// to pool again after a deletion, for which a larger job takes further passes instead.
const countedItems = 1000

// writeItems returns the outcomes of the items that were still waiting for one.
func writeItems(ctx context.Context, tx pgx.Tx, job string, outcomes []Outcome, keys map[int]string, withCounts bool) ([]Outcome, error) {
	n := len(outcomes)
	indexes, sizes, outputs, backends := make([]int32, n), make([]*int64, n), make([]*string, n), make([]*string, n)
	results, tallies, failures, errs := make([][]byte, n), make([][]byte, n), make([][]byte, n), make([]error, n)
	checksums, verdicts := make([][]byte, n), make([]*bool, n)
	parallel.For(n, func(i int) {
		o := &outcomes[i]
		indexes[i], verdicts[i] = int32(o.Index), verdictOf(o.Result)
		if results[i], tallies[i], failures[i], errs[i] = o.marshal(withCounts); tallies[i] != nil {
			backends[i] = &o.Result.Backend.Kind
		}
		if o.Output != nil {
			outputs[i], sizes[i], checksums[i] = new(keys[o.Index]), &o.Output.Size, o.Output.Checksums
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	// The bounds keep the plan to this chunk's rows, however stale the table's statistics are.
	rows, _ := tx.Query(ctx, `UPDATE items SET state = CASE WHEN o.error IS NULL THEN 'succeeded' ELSE 'failed' END,
			result = o.result, tally = o.tally, backend = o.backend, error = o.error, valid = o.valid,
			output_key = o.output_key, output_bytes = o.output_bytes, output_checksums = o.output_checksums
		FROM unnest($2::integer[], $3::json[], $4::json[], $5::json[], $6::text[], $7::bigint[], $10::text[], $11::bytea[], $12::boolean[]) WITH ORDINALITY
			AS o (index, result, tally, error, output_key, output_bytes, backend, output_checksums, valid, place)
		WHERE job = $1 AND items.index = o.index AND items.index BETWEEN $8 AND $9 AND state = 'queued' RETURNING place`,
		unplanned, job, indexes, results, tallies, failures, outputs, sizes, slices.Min(indexes), slices.Max(indexes), backends, checksums, verdicts)
	written, place := make([]Outcome, 0, n), 0
	_, err := pgx.ForEachRow(rows, []any{&place}, func() error { written = append(written, outcomes[place-1]); return nil })
	return written, err
}

// verdictOf is nil for any result but a validation's.
func verdictOf(result *report.Result) *bool {
	if result == nil || result.Validation == nil {
		return nil
	}
	return &result.Validation.Valid
}

func (o Outcome) marshal(withCounts bool) (result, tally, failure []byte, err error) {
	if o.Error != nil {
		failure, err = json.Marshal(o.Error)
		return nil, nil, failure, err
	}
	if result, err = resultText(o.Result); err != nil || o.Result.Bands == nil && len(o.Result.Warnings) == 0 {
		return result, nil, nil, err
	}
	pool := o.pool()
	if !withCounts {
		pool = pool.WithoutCounts()
	}
	tally, err = pool.MarshalJSON()
	return result, tally, nil, err
}

// resultText cleans the text that a file's own headers put into a result.
func resultText(result *report.Result) ([]byte, error) {
	text, err := result.JSON()
	return label.CleanJSON(text), err
}

// RecordFinished records a job of one item that has succeeded already, having taken elapsed. With
// an upload, it keeps the file in the same commit; without, the image must still be stored.
// The item never runs again, so its zones are not kept.
func (s *Store) RecordFinished(ctx context.Context, job, kind string, elapsed time.Duration, input Input, result *report.Result, upload *Upload) error {
	pooled, err := newPooled(result.Bands, fault.CountedOnce(result.Warnings))
	if err != nil {
		return err
	}
	text, err := resultText(result)
	if err != nil {
		return err
	}
	shared := input.Options.WithoutZones()
	shared.Name = "" // Deleting the image erases it from the item alone.
	queue := func(batch *pgx.Batch) {
		batch.Queue(`WITH job AS (
				INSERT INTO jobs (id, kind, state, total, done, options, pooled, created_at, started_at, finished_at)
				SELECT $1, $2, 'succeeded', 1, 1, $9, $3, now() - $4::interval, now() - $4::interval, now()
				FROM images WHERE id = $5 RETURNING id
			)
			INSERT INTO items (job, index, image, options, state, result, valid)
			SELECT id, 0, $5, $6, 'succeeded', $7, $8 FROM job RETURNING true`,
			job, kind, pooled, elapsed, input.Image, input.Options.WithoutZones(), text, verdictOf(result), shared).
			QueryRow(func(row pgx.Row) error { return row.Scan(nil) })
	}
	if upload != nil {
		return s.withUploads(ctx, []Upload{*upload}, func(batch *pgx.Batch) {
			queueRenewal(batch, *upload)
			queue(batch)
		})
	}
	var batch pgx.Batch
	batch.Queue(lockShared, input.Image)
	queue(&batch)
	err = s.pool.SendBatch(ctx, &batch).Close()
	if errors.Is(err, pgx.ErrNoRows) {
		return errDeleted
	}
	return err
}
