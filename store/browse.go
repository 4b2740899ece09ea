package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/query/options"
)

// unplanned has Postgres plan a query for its values, which decide what index serves it.
const unplanned = pgx.QueryExecModeCacheDescribe

// IsEmpty reports whether there is neither an image nor a job.
func (s *Store) IsEmpty(ctx context.Context) (empty bool, err error) {
	err = s.pool.QueryRow(ctx, "SELECT NOT (EXISTS (SELECT FROM images) OR EXISTS (SELECT FROM jobs))").Scan(&empty)
	return empty, err
}

// JobSummary is a job without its options and pooled statistics, which may be large.
type JobSummary struct {
	Job
	FirstName string // of its first item
	Deleted   int    // those of Failed whose image was deleted
}

// wasDeleted picks the items that errDeleted ended. It is the condition of the index deleted_items.
const wasDeleted = `state = 'failed' AND error::text LIKE '%"detail":"the image was deleted%'`

const deletedCount = "CASE WHEN failed > 0 THEN (SELECT count(*) FROM items WHERE job = jobs.id AND " + wasDeleted + ") ELSE 0 END"

// JobDetail is a job with what its page tells of it.
type JobDetail struct {
	JobSummary
	// Asked is the job's options or, if it has one item, that item's, which are all that a single request keeps.
	Asked      options.Set
	ZonesBytes int64 // of the job's zones, if they were kept
}

// JobDetail returns one job, or not_found.
func (s *Store) JobDetail(ctx context.Context, id string) (j JobDetail, err error) {
	if !isJobID(id) {
		return j, unknownJob(id)
	}
	err = s.pool.QueryRow(ctx, "SELECT "+jobColumns+", "+deletedCount+`,
			coalesce((SELECT `+smallOptions+` FROM items WHERE job = jobs.id AND total = 1), options), coalesce(octet_length(zones), 0)
		FROM jobs WHERE id = $1`, id).Scan(append(j.fields(), &j.Deleted, &j.Asked, &j.ZonesBytes)...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = unknownJob(id)
	}
	return j, err
}

// smallOptions is about a row of items. Only zones of its own make its options large.
const smallOptions = `CASE WHEN options->'zones' IS NULL THEN options
	ELSE (SELECT coalesce(json_object_agg(key, value), '{}') FROM json_each(options) WHERE key <> 'zones') END`

// JobsInState lists a page of jobs, the newest first. The state "" is any.
func (s *Store) JobsInState(ctx context.Context, state, cursor string, limit int) (jobs []JobSummary, next string, err error) {
	if cursor = cmp.Or(cursor, uuid.Max.String()); !isJobID(cursor) {
		return nil, "", badCursor(cursor)
	}
	rows, _ := s.pool.Query(ctx, `SELECT id, kind, state, total, done, failed, created_at, started_at, finished_at, `+invalidCount+", "+deletedCount+`,
			coalesce((SELECT `+itemName+` FROM items WHERE job = jobs.id AND index = 0), '')
		FROM jobs WHERE id < $1 AND ($2 = '' OR state = $2) ORDER BY id DESC LIMIT $3`, unplanned, cursor, label.Name(state), limit+1)
	return collectPage(rows, limit, func(j JobSummary) string { return j.ID }, func(row pgx.CollectableRow) (j JobSummary, err error) {
		err = row.Scan(&j.ID, &j.Kind, &j.State, &j.Total, &j.Done, &j.Failed, &j.Created, &j.Started, &j.Finished, &j.Invalid, &j.Deleted, &j.FirstName)
		return j, err
	})
}

const itemName = "coalesce(options->>'name', (SELECT name FROM images WHERE images.id = image), '')"

// ItemSummary is an item without its zones, which may be large.
type ItemSummary struct {
	Index              int
	Image, Name, State string
	Stored             bool // whether the image is
	Deleted            bool // whether that is why it failed
	InTrouble          bool // it failed, or its file is not valid
	Options            options.Set
	Error              *fault.Error
	Result             json.RawMessage // without its zones, or any other large member
}

const inTrouble = "(state = 'failed' OR state = 'succeeded' AND valid IS FALSE)"

// pastFailures begins the cursors of the pages that follow the items in trouble.
const pastFailures = "r"

// ItemsFailedFirst lists a page of a job's items: those that failed or are not valid, in order, and then the rest.
func (s *Store) ItemsFailedFirst(ctx context.Context, job Job, cursor string, limit int) (items []ItemSummary, next string, err error) {
	text, past := strings.CutPrefix(cmp.Or(cursor, "0"), pastFailures)
	from, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return nil, "", badCursor(cursor)
	}
	if !past {
		if items, err = s.itemSummaries(ctx, job.ID, inTrouble, from, limit+1); err != nil {
			return nil, "", err
		}
		from = 0
	}
	if len(items) <= limit && job.Failed < job.Total {
		rest, err := s.itemSummaries(ctx, job.ID, "NOT "+inTrouble, from, limit+1-len(items))
		if items = append(items, rest...); err != nil {
			return nil, "", err
		}
	}
	if len(items) <= limit {
		return items, "", nil
	}
	if next = strconv.Itoa(items[limit].Index); !items[limit].InTrouble {
		next = pastFailures + next
	}
	return items[:limit], next, nil
}

func (s *Store) itemSummaries(ctx context.Context, job, condition string, from uint64, limit int) ([]ItemSummary, error) {
	rows, _ := s.pool.Query(ctx, `SELECT index, image, `+itemName+`, state, EXISTS (SELECT FROM images WHERE id = image),
			coalesce(`+wasDeleted+`, false), `+inTrouble+`, `+smallOptions+`, error,
			(SELECT json_object_agg(key, value) FROM json_each(result) WHERE key <> 'zones' AND octet_length(value::text) <= 262144)
		FROM (SELECT * FROM items WHERE job = $1 AND index >= $2 AND `+condition+` ORDER BY index LIMIT $3) AS page ORDER BY index`, job, from, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[ItemSummary])
}
