package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/options"
)

// Pooled is the statistics of all a job's good items as one population. A job of another kind has only their warnings.
type Pooled struct {
	Bands    json.RawMessage `json:"bands"` // of analysis.Band; a job is read often, and these seldom
	Warnings []fault.Warning `json:"warnings"`
}

func newPooled(bands []analysis.Band, warnings []fault.Warning) (*Pooled, error) {
	if len(bands) == 0 && len(warnings) == 0 {
		return nil, nil
	}
	text, err := json.Marshal(bands)
	return &Pooled{text, warnings}, err
}

// pooling is the part of a job's row from which its pool is worked out.
type pooling struct {
	job       string
	total     int
	open      int // items without an outcome
	cancelled bool
	options   options.Set
	pool      analysis.Pool

	pass    int
	waiting []int // the chunks of that pass which are yet to be counted
	counts  analysis.Counts

	newlyDone, newlyFailed int // outcomes that the row does not count yet
}

const selectPooling = `SELECT total, total - done - failed, state = 'cancelled', options,
	coalesce(tally, '{}'), pass, pass_waiting, pass_counts FROM jobs WHERE id = $1`

func scanPooling(job string, row pgx.Row) (*pooling, error) {
	p := &pooling{job: job}
	err := row.Scan(&p.total, &p.open, &p.cancelled, &p.options, &p.pool, &p.pass, &p.waiting, &p.counts)
	if errors.Is(err, pgx.ErrNoRows) {
		err = unknownJob(job)
	}
	return p, err
}

func lockPooling(ctx context.Context, tx pgx.Tx, job string) (*pooling, error) {
	return scanPooling(job, tx.QueryRow(ctx, selectPooling+" FOR NO KEY UPDATE", job))
}

// savePooling writes a pool that has changed, which voids a pass under way. Once every item has its
// outcome, it starts the next pass, or else ends the job.
func (s *Store) savePooling(ctx context.Context, tx pgx.Tx, p *pooling) error {
	asked := &p.options.Options
	passing := p.open == 0 && !p.cancelled && p.pool.NextPass(asked) != nil
	pooled, err := newPooled(p.pool.Bands(asked))
	if p.waiting = nil; passing && err == nil {
		p.pass++
		p.waiting, err = s.enqueue(ctx, tx, Chunk{Job: p.job, To: p.total, Pass: p.pass}, passChunkItems)
	}
	if err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(`UPDATE jobs SET done = done + $6, failed = failed + $7, tally = $2, pooled = $3, pass = $4, pass_waiting = $5, pass_counts = NULL
		WHERE id = $1`, p.job, p.pool, pooled, p.pass, p.waiting, p.newlyDone, p.newlyFailed)
	if p.open == 0 && !passing {
		batch.Queue(finishJob, p.job)
	}
	return tx.SendBatch(ctx, &batch).Close()
}

// recount pools a job's items afresh, since a minimum cannot be taken back out.
func (p *pooling) recount(ctx context.Context, tx pgx.Tx) error {
	var item analysis.Pool
	p.pool = analysis.Pool{}
	rows, _ := tx.Query(ctx, "SELECT tally FROM items WHERE job = $1 AND tally IS NOT NULL", p.job)
	_, err := pgx.ForEachRow(rows, []any{&item}, func() error { p.pool.Merge(item); return nil })
	return err
}

func (p *pooling) awaits(pass, from int) bool {
	return p.pass == pass && slices.Contains(p.waiting, from)
}

// Pass returns what to count in a chunk of a job's pass, or nil if that is counted already or no longer wanted.
func (s *Store) Pass(ctx context.Context, job string, pass, from int) (*analysis.Pass, error) {
	p, err := scanPooling(job, s.pool.QueryRow(ctx, selectPooling, job))
	if err != nil || !p.awaits(pass, from) {
		return nil, err
	}
	return p.pool.NextPass(&p.options.Options), nil
}

// RecordCounts adds a chunk's counts to its pass, once however often the chunk has run.
func (s *Store) RecordCounts(ctx context.Context, job string, pass, from int, counts analysis.Counts) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		p, err := lockPooling(ctx, tx, job)
		if err != nil || !p.awaits(pass, from) {
			return err
		}
		if p.counts.Merge(counts); len(p.waiting) > 1 {
			_, err := tx.Exec(ctx, "UPDATE jobs SET pass_waiting = array_remove(pass_waiting, $2), pass_counts = $3 WHERE id = $1", job, from, p.counts)
			return err
		}
		p.pool.Take(&p.options.Options, p.counts)
		return s.savePooling(ctx, tx, p)
	})
}

// PooledItems returns the items from from up to to that succeeded, with the Backend that answered and no Result.
func (s *Store) PooledItems(ctx context.Context, job string, from, to int) ([]Item, error) {
	rows, _ := s.pool.Query(ctx, `SELECT index, image, options, backend FROM items
		WHERE job = $1 AND index >= $2 AND index < $3 AND state = 'succeeded' ORDER BY index`, unplanned, job, from, to)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (i Item, err error) {
		err = row.Scan(&i.Index, &i.Image, &i.Options, &i.Backend)
		return i, err
	})
}
