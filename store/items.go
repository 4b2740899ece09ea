package store

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
)

// Item is one input of a job and what came of it.
type Item struct {
	Index int
	Input
	State  string          // "queued", "succeeded", "failed" or "cancelled"
	Result json.RawMessage // a report.Result, when it succeeded
	Error  *fault.Error    // when it failed

	// The image's name and size. The size is 0 when no such image is stored.
	Name  string
	Bytes int64

	// The blob that holds a decode's output, if one was kept.
	OutputKey   string
	OutputBytes int64
}

// Items returns the items of a job whose index is at least from and below to, in order.
func (s *Store) Items(ctx context.Context, job string, from, to int) ([]Item, error) {
	rows, _ := s.pool.Query(ctx, `SELECT index, image, options, state, result, error,
			coalesce(name, ''), coalesce(bytes, 0), coalesce(output_key, ''), coalesce(output_bytes, 0)
		FROM items LEFT JOIN LATERAL (SELECT name, bytes FROM images WHERE id = image LIMIT 1) AS stored ON true
		WHERE job = $1 AND index >= $2::bigint AND index < $3::bigint ORDER BY index`, job, from, to)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (i Item, err error) {
		err = row.Scan(&i.Index, &i.Image, &i.Options, &i.State, &i.Result, &i.Error, &i.Name, &i.Bytes, &i.OutputKey, &i.OutputBytes)
		return i, err
	})
}

// ItemPage lists a page of a job's items, in order.
func (s *Store) ItemPage(ctx context.Context, job, cursor string, limit int) (items []Item, next string, err error) {
	var from uint64
	if cursor != "" {
		if from, err = strconv.ParseUint(cursor, 10, 31); err != nil {
			return nil, "", badCursor(cursor)
		}
	}
	items, err = s.Items(ctx, job, int(from), int(from)+limit+1)
	items, next = page(items, limit, func(i Item) string { return strconv.Itoa(i.Index + 1) })
	return items, next, err
}

// CountLoneRun notes that an item is about to run by itself, and returns how often that has happened.
func (s *Store) CountLoneRun(ctx context.Context, job string, index int) (runs int, err error) {
	err = s.pool.QueryRow(ctx, "UPDATE items SET lone_runs = lone_runs + 1 WHERE job = $1 AND index = $2 RETURNING lone_runs", job, index).Scan(&runs)
	return runs, err
}
