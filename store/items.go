package store

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/options"
)

// Item is one input of a job and what came of it.
type Item struct {
	Index int
	Input
	State  string          // "queued", "succeeded", "failed" or "cancelled"
	Result json.RawMessage // a report.Result, when it succeeded
	Error  *fault.Error    // when it failed

	LoneRuns int // see CountLoneRun

	Name    string // the input's, or else its image's
	Backend string // only PooledItems sets it

	// The blob that holds a decode's output, if one was kept.
	OutputKey   string
	OutputBytes int64
}

// Items returns the items of a job whose index is at least from and below to, in order.
func (s *Store) Items(ctx context.Context, job string, from, to int) ([]Item, error) {
	rows, _ := s.pool.Query(ctx, `SELECT index, image, options, state, result, error, lone_runs,
			coalesce(name, ''), coalesce(output_key, ''), coalesce(output_bytes, 0)
		FROM items LEFT JOIN LATERAL (SELECT name FROM images WHERE id = image LIMIT 1) AS stored ON true
		WHERE job = $1 AND index >= $2::bigint AND index < $3::bigint ORDER BY index`, job, from, to)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (i Item, err error) {
		err = row.Scan(&i.Index, &i.Image, &i.Options, &i.State, &i.Result, &i.Error, &i.LoneRuns, &i.Name, &i.OutputKey, &i.OutputBytes)
		i.Name = cmp.Or(i.Options.Name, i.Name)
		return i, err
	})
}

// pageBytes of rows, as Postgres has compressed them, end a page early: a result with zones can take megabytes.
const pageBytes = 4 << 20

// ItemPage lists a page of a job's items, in order.
func (s *Store) ItemPage(ctx context.Context, job, cursor string, limit int) (items []Item, next string, err error) {
	var from uint64
	if cursor != "" {
		if from, err = strconv.ParseUint(cursor, 10, 31); err != nil {
			return nil, "", badCursor(cursor)
		}
	}
	var fitting, found int
	err = s.pool.QueryRow(ctx, `SELECT count(*) FILTER (WHERE coalesce(before, 0) < $4), count(*) FROM (
			SELECT sum(pg_column_size(options) + coalesce(pg_column_size(result), 0))
				OVER (ORDER BY index ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) AS before
			FROM items WHERE job = $1 AND index BETWEEN $2::bigint AND $3::bigint
		) AS sizes`, job, from, int(from)+limit, pageBytes).Scan(&fitting, &found)
	if err != nil {
		return nil, "", err
	}
	if limit = min(limit, fitting); found > limit {
		next = strconv.Itoa(int(from) + limit)
	}
	items, err = s.Items(ctx, job, int(from), int(from)+limit)
	return items, next, err
}

// EachOptions visits the options of a job's items, those that several share at least once.
func (s *Store) EachOptions(ctx context.Context, job string, visit func(options.Set)) error {
	rows, _ := s.pool.Query(ctx, "SELECT DISTINCT options::text FROM items WHERE job = $1", job)
	var text []byte
	_, err := pgx.ForEachRow(rows, []any{&text}, func() error {
		var o options.Set
		err := json.Unmarshal(text, &o)
		visit(o)
		return err
	})
	return err
}

// CountLoneRun notes that an item is about to run by itself, and returns how often that has happened.
func (s *Store) CountLoneRun(ctx context.Context, job string, index int) (runs int, err error) {
	err = s.pool.QueryRow(ctx, "UPDATE items SET lone_runs = lone_runs + 1 WHERE job = $1 AND index = $2 RETURNING lone_runs", job, index).Scan(&runs)
	return runs, err
}

// TypicalBytes is the mean size of the images of a job's first items, or 0 if none is stored.
func TypicalBytes(ctx context.Context, tx pgx.Tx, job string) (bytes int64, err error) {
	err = tx.QueryRow(ctx, `SELECT coalesce(avg((SELECT bytes FROM images WHERE id = image)), 0)::bigint
		FROM items WHERE job = $1 AND index < 32`, job).Scan(&bytes)
	return bytes, err
}
