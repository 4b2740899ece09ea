package store

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/options"
)

// Pooled is the statistics of all a job's good items as one population.
type Pooled struct {
	Bands    json.RawMessage `json:"bands"` // of analysis.Band; a job is read often, and these seldom
	Warnings []fault.Warning `json:"warnings"`
}

func newPooled(bands []analysis.Band, warnings []fault.Warning) (*Pooled, error) {
	if len(bands) == 0 {
		return nil, nil
	}
	text, err := json.Marshal(bands)
	return &Pooled{text, warnings}, err
}

// PassQueue enqueues a further pass over a job's items, in parts, and returns the first index of each part.
type PassQueue func(ctx context.Context, tx pgx.Tx, job string, pass, total int) (parts []int, err error)

// SetPassQueue must come before any outcome is recorded, or image deleted.
func (s *Store) SetPassQueue(queue PassQueue) { s.passQueue = queue }

// A ledger is what a job's pool is worked out from.
type ledger struct {
	job       string
	total     int
	open      int // items without an outcome
	cancelled bool
	options   options.Set
	pool      analysis.Pool

	pass    int
	waiting []int // the parts of that pass which are yet to be counted
	counts  analysis.Counts
}

const selectLedger = `SELECT total, total - done - failed, state = 'cancelled', options,
	coalesce(tally, '{}'), pass, pass_waiting, pass_counts FROM jobs WHERE id = $1`

func scanLedger(job string, row pgx.Row) (*ledger, error) {
	l := &ledger{job: job}
	return l, row.Scan(&l.total, &l.open, &l.cancelled, &l.options, &l.pool, &l.pass, &l.waiting, &l.counts)
}

func lockLedger(ctx context.Context, tx pgx.Tx, job string) (*ledger, error) {
	return scanLedger(job, tx.QueryRow(ctx, selectLedger+" FOR NO KEY UPDATE", job))
}

// conclude writes a pool that has changed, which voids a pass under way. Once every item has its
// outcome, it starts the next pass, or else ends the job.
func (s *Store) conclude(ctx context.Context, tx pgx.Tx, l *ledger) error {
	question := &l.options.Options
	passing := l.open == 0 && !l.cancelled && l.pool.NextPass(question) != nil
	pooled, err := newPooled(l.pool.Bands(question))
	if l.waiting = nil; passing && err == nil {
		l.pass++
		l.waiting, err = s.passQueue(ctx, tx, l.job, l.pass, l.total)
	}
	if err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue("UPDATE jobs SET tally = $2, pooled = $3, pass = $4, pass_waiting = $5, pass_counts = NULL WHERE id = $1",
		l.job, l.pool, pooled, l.pass, l.waiting)
	if l.open == 0 && !passing {
		batch.Queue(finishJob, l.job)
	}
	return tx.SendBatch(ctx, &batch).Close()
}

// recount pools a job's items afresh, since a minimum cannot be taken back out.
func (l *ledger) recount(ctx context.Context, tx pgx.Tx) error {
	var item analysis.Pool
	l.pool = analysis.Pool{}
	rows, _ := tx.Query(ctx, "SELECT tally FROM items WHERE job = $1 AND tally IS NOT NULL", l.job)
	_, err := pgx.ForEachRow(rows, []any{&item}, func() error { l.pool.Merge(item); return nil })
	return err
}

func (l *ledger) awaits(pass, part int) bool {
	return l.pass == pass && slices.Contains(l.waiting, part)
}

// Pass returns what to count in a part of a job's pass, or nil if that is counted already or no longer wanted.
func (s *Store) Pass(ctx context.Context, job string, pass, part int) (*analysis.Pass, error) {
	l, err := scanLedger(job, s.pool.QueryRow(ctx, selectLedger, job))
	if err != nil || !l.awaits(pass, part) {
		return nil, err
	}
	return l.pool.NextPass(&l.options.Options), nil
}

// RecordCounts adds a part's counts to its pass, once however often the part has run.
func (s *Store) RecordCounts(ctx context.Context, job string, pass, part int, counts analysis.Counts) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		l, err := lockLedger(ctx, tx, job)
		if err != nil || !l.awaits(pass, part) {
			return err
		}
		if l.counts.Merge(counts); len(l.waiting) > 1 {
			_, err := tx.Exec(ctx, "UPDATE jobs SET pass_waiting = array_remove(pass_waiting, $2), pass_counts = $3 WHERE id = $1", job, part, l.counts)
			return err
		}
		l.pool.Take(&l.options.Options, l.counts)
		return s.conclude(ctx, tx, l)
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
