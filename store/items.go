package store

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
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
	OutputKey     string
	OutputBytes   int64
	outputChecked bool // it has checksums, as those of earlier versions do not
}

// Items returns the items of a job whose index is at least from and below to, in order.
func (s *Store) Items(ctx context.Context, job string, from, to int) ([]Item, error) {
	return s.items(ctx, job, "", from, to)
}

func (s *Store) items(ctx context.Context, job, state string, from, to int) ([]Item, error) {
	rows, _ := s.pool.Query(ctx, `SELECT index, image, options, state, result, error,
			coalesce(name, ''), coalesce(output_key, ''), coalesce(output_bytes, 0), output_checksums IS NOT NULL, lone_runs
		FROM items LEFT JOIN LATERAL (SELECT name FROM images WHERE id = image LIMIT 1) AS stored ON true
		WHERE job = $1 AND index >= $2::bigint AND index < $3::bigint AND ($4 = '' OR state = $4) ORDER BY index`, unplanned, job, from, to, state)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (i Item, err error) {
		err = row.Scan(&i.Index, &i.Image, &i.Options, &i.State, (*[]byte)(&i.Result), &i.Error, &i.Name, &i.OutputKey, &i.OutputBytes, &i.outputChecked, &i.LoneRuns)
		i.Name = cmp.Or(i.Options.Name, i.Name)
		return i, err
	})
}

// QueuedItems is Items for those that have no outcome yet, with only what it takes to run them.
// The queries of a chunk are unplanned: a plan that was kept from a small table would read all of a large one.
func (s *Store) QueuedItems(ctx context.Context, job string, from, to int) ([]Item, error) {
	rows, _ := s.pool.Query(ctx, `SELECT index, image, options, lone_runs FROM items
		WHERE job = $1 AND index >= $2 AND index < $3 AND state = 'queued' ORDER BY index`, unplanned, job, from, to)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (i Item, err error) {
		err = row.Scan(&i.Index, &i.Image, &i.Options, &i.LoneRuns)
		return i, err
	})
}

// pageBytes of rows, as Postgres has compressed them, end a page early: a result with zones can take megabytes.
const pageBytes = 4 << 20

// ItemPage lists a page of a job's items, in order. A state other than "" picks those that are in it.
func (s *Store) ItemPage(ctx context.Context, job, state, cursor string, limit int) (items []Item, next string, err error) {
	var from uint64
	if cursor != "" {
		if from, err = strconv.ParseUint(cursor, 10, 31); err != nil {
			return nil, "", badCursor(cursor)
		}
	}
	// The bound keeps the plan to this page's rows, however stale the table's statistics are.
	last := int(from) + limit
	if state != "" {
		last = math.MaxInt32
	}
	var beyond *int
	err = s.pool.QueryRow(ctx, `SELECT min(index) FILTER (WHERE place > $5 OR bytes >= $6) FROM (
			SELECT index, row_number() OVER earlier AS place, sum(pg_column_size(options) + coalesce(pg_column_size(result), 0)) OVER earlier AS bytes
			FROM items WHERE job = $1 AND index BETWEEN $2::bigint AND $3::bigint AND ($4 = '' OR state = $4)
			WINDOW earlier AS (ORDER BY index ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) ORDER BY index LIMIT $5 + 1
		) AS sizes`, unplanned, job, from, last, state, limit, pageBytes).Scan(&beyond)
	if err != nil {
		return nil, "", err
	}
	if beyond != nil {
		last, next = *beyond, strconv.Itoa(*beyond)
	}
	items, err = s.items(ctx, job, state, int(from), last)
	if len(items) > limit { // More have reached the state meanwhile.
		items, next = items[:limit], strconv.Itoa(items[limit].Index)
	}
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

// ForgiveLoneRun takes back a CountLoneRun, for a run that was cut off through no fault of the item's.
func (s *Store) ForgiveLoneRun(ctx context.Context, job string, index int) error {
	_, err := s.pool.Exec(ctx, "UPDATE items SET lone_runs = lone_runs - 1 WHERE job = $1 AND index = $2 AND lone_runs > 0", job, index)
	return err
}
