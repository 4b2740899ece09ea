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
	rows, _ := s.pool.Query(ctx, "SELECT "+itemColumns+" FROM items WHERE job = $1 AND index >= $2::bigint AND index < $3::bigint ORDER BY index",
		unplanned, job, from, to)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (i Item, err error) {
		err = row.Scan(i.fields()...)
		return i, err
	})
}

const itemColumns = "index, image, options, state, result, error, " + itemName +
	", coalesce(output_key, ''), coalesce(output_bytes, 0), output_checksums IS NOT NULL, lone_runs"

func (i *Item) fields() []any {
	return []any{&i.Index, &i.Image, &i.Options, &i.State, (*[]byte)(&i.Result), &i.Error, &i.Name, &i.OutputKey, &i.OutputBytes, &i.outputChecked, &i.LoneRuns}
}

// QueuedItems is Items for those that have no outcome yet, with only what it takes to run them.
// The queries of a chunk are unplanned: a plan that was kept from a small table would read all of a large one.
func (s *Store) QueuedItems(ctx context.Context, job string, from, to int) ([]Item, error) {
	rows, _ := s.pool.Query(ctx, `SELECT index, image, options, lone_runs FROM items
		WHERE job = $1 AND index >= $2 AND index < $3 AND state = 'queued' ORDER BY index`, unplanned, job, from, to)
	var i Item
	items := make([]Item, 0, to-from)
	_, err := pgx.ForEachRow(rows, []any{&i.Index, &i.Image, &i.Options, &i.LoneRuns}, func() error {
		items, i = append(items, i), Item{}
		return nil
	})
	return items, err
}

// ItemPage names a page of a job's items. A State other than "" picks those that are in it, and Valid, if set, those with that verdict.
type ItemPage struct {
	Job, State, Cursor string
	Valid              *bool
	Limit              int
	Bytes              int64 // the most of options and results to read
}

// ReadItems lists a page's items in order. If even the first is larger than the page's Bytes, it gives only the size that is needed.
func (s *Store) ReadItems(ctx context.Context, page ItemPage) (items []Item, next string, needed int64, err error) {
	from, err := strconv.ParseUint(cmp.Or(page.Cursor, "0"), 10, 31)
	if err != nil {
		return nil, "", 0, badCursor(page.Cursor)
	}
	// The bound keeps the plan to this page's rows, however stale the table's statistics are.
	last := int(from) + page.Limit
	if page.State != "" || page.Valid != nil {
		last = math.MaxInt32
	}
	// One statement weighs and reads, since items may finish at any time. The first row that does not fit comes without its bulk.
	rows, _ := s.pool.Query(ctx, `SELECT fits, bytes, `+itemColumns+` FROM (
			SELECT fits, bytes, index, image, state, error, output_key, output_bytes, output_checksums, lone_runs,
				CASE WHEN fits THEN options ELSE '{}' END AS options, CASE WHEN fits THEN result END AS result
			FROM (SELECT *, sum(bytes) OVER so_far <= $6 AND row_number() OVER so_far <= $5 AS fits, sum(bytes) OVER so_far - bytes AS before
				FROM items WHERE job = $1 AND index BETWEEN $2::bigint AND $3::bigint AND ($4 = '' OR state = $4)
					AND ($7::boolean IS NULL OR valid = $7 AND state = 'succeeded')
				WINDOW so_far AS (ORDER BY index ROWS UNBOUNDED PRECEDING) ORDER BY index LIMIT $5 + 1) AS weighed
			WHERE before <= $6
		) AS items ORDER BY index`, unplanned, page.Job, from, last, page.State, page.Limit, page.Bytes, page.Valid)
	defer rows.Close()
	for rows.Next() {
		var item Item
		var fits bool
		if err := rows.Scan(append([]any{&fits, &needed}, item.fields()...)...); err != nil {
			return nil, "", 0, err
		}
		switch {
		case fits:
			items = append(items, item)
		case items == nil:
			return nil, "", needed, nil
		default:
			return items, strconv.Itoa(item.Index), 0, nil
		}
	}
	return items, "", 0, rows.Err()
}

// LargestOptions is the size, as text, of the largest options of a job's items. It may be 0 if all are small.
func (s *Store) LargestOptions(ctx context.Context, job string) (bytes int64, err error) {
	err = s.pool.QueryRow(ctx, "SELECT coalesce(max(octet_length(options::text)), 0) FROM items WHERE job = $1 AND bytes > 1024", job).Scan(&bytes)
	return bytes, err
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
