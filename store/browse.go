package store

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/label"
)

const mostSearchWords = 8

// A shorter word would match ids by chance.
var idPrefix = regexp.MustCompile(`^[[:xdigit:]]{8,}$`)

// unplanned has Postgres plan a query for its values, which decide what index serves it.
const unplanned = pgx.QueryExecModeCacheDescribe

// SearchImages lists a page of images, the newest first. With a search, it lists those that have a name
// which holds every word, whatever its case and accents. A word may also be the start of the id.
func (s *Store) SearchImages(ctx context.Context, search, cursor string, limit int) (images []Image, next string, err error) {
	before, err := strconv.ParseInt(cmp.Or(cursor, strconv.Itoa(math.MaxInt64)), 10, 64)
	if err != nil {
		return nil, "", badCursor(cursor)
	}
	matches, args := searchCondition(search, []any{before, limit + 1})
	rows, _ := s.pool.Query(ctx, "SELECT "+imageColumns+" FROM (SELECT * FROM images WHERE position < $1 AND "+matches+
		" ORDER BY position DESC LIMIT $2) AS images ORDER BY position DESC", append([]any{unplanned}, args...)...)
	return collectPage(rows, limit, func(i Image) string { return strconv.FormatInt(i.position, 10) }, scanImage)
}

// searchCondition returns SQL about a row of images, and args with the parameters that it adds.
func searchCondition(search string, args []any) (string, []any) {
	words := strings.Fields(label.Fold(label.Name(search)))
	if len(words) == 0 {
		return "true", args
	}
	slices.SortFunc(words, func(a, b string) int { return len(b) - len(a) }) // The longest is likely to rule out the most.
	var inName, inID []string
	for _, word := range words[:min(len(words), mostSearchWords)] {
		args = append(args, word)
		parameter := "$" + strconv.Itoa(len(args))
		condition := "strpos(folded, " + parameter + ") > 0"
		if idPrefix.MatchString(word) {
			condition += " OR starts_with(image, " + parameter + ")"
			inID = append(inID, "starts_with(id, "+parameter+")")
		}
		inName = append(inName, "("+condition+")")
	}
	matches := "id IN (SELECT image FROM image_names WHERE " + strings.Join(inName, " AND ") + ")"
	if len(inID) == len(inName) { // An image without a name may match too.
		matches = "(" + matches + " OR " + strings.Join(inID, " AND ") + ")"
	}
	return matches, args
}

// IsEmpty reports whether there is neither an image nor a job.
func (s *Store) IsEmpty(ctx context.Context) (empty bool, err error) {
	err = s.pool.QueryRow(ctx, "SELECT NOT (EXISTS (SELECT FROM images) OR EXISTS (SELECT FROM jobs))").Scan(&empty)
	return empty, err
}

// JobSummary is a job without its options and pooled statistics, which may be large.
type JobSummary struct {
	Job
	FirstName string // of its first item
}

// JobsInState lists a page of jobs, the newest first. The state "" is any.
func (s *Store) JobsInState(ctx context.Context, state, cursor string, limit int) (jobs []JobSummary, next string, err error) {
	if cursor = cmp.Or(cursor, uuid.Max.String()); !isJobID(cursor) {
		return nil, "", badCursor(cursor)
	}
	rows, _ := s.pool.Query(ctx, `SELECT id, kind, state, total, done, failed, created_at, started_at, finished_at,
			coalesce((SELECT `+itemName+` FROM items WHERE job = jobs.id AND index = 0), '')
		FROM jobs WHERE id < $1 AND ($2 = '' OR state = $2) ORDER BY id DESC LIMIT $3`, unplanned, cursor, label.Name(state), limit+1)
	return collectPage(rows, limit, func(j JobSummary) string { return j.ID }, func(row pgx.CollectableRow) (j JobSummary, err error) {
		err = row.Scan(&j.ID, &j.Kind, &j.State, &j.Total, &j.Done, &j.Failed, &j.Created, &j.Started, &j.Finished, &j.FirstName)
		return j, err
	})
}

const itemName = "coalesce(options->>'name', (SELECT name FROM images WHERE images.id = image), '')"

// ItemSummary is an item without its options and zones, which may be large.
type ItemSummary struct {
	Index              int
	Image, Name, State string
	Stored             bool // whether the image is
	Error              *fault.Error
	Result             json.RawMessage // without its zones, or any other large member
}

// pastFailures begins the cursors of the pages that follow the failed items.
const pastFailures = "r"

// ItemsFailedFirst lists a page of a job's items: those that failed in order, and then the rest.
func (s *Store) ItemsFailedFirst(ctx context.Context, job Job, cursor string, limit int) (items []ItemSummary, next string, err error) {
	text, past := strings.CutPrefix(cmp.Or(cursor, "0"), pastFailures)
	from, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return nil, "", badCursor(cursor)
	}
	if !past {
		if items, err = s.itemSummaries(ctx, job.ID, "state = 'failed'", from, limit+1); err != nil {
			return nil, "", err
		}
		from = 0
	}
	if len(items) <= limit && job.Failed < job.Total {
		rest, err := s.itemSummaries(ctx, job.ID, "state <> 'failed'", from, limit+1-len(items))
		if items = append(items, rest...); err != nil {
			return nil, "", err
		}
	}
	if len(items) <= limit {
		return items, "", nil
	}
	if next = strconv.Itoa(items[limit].Index); items[limit].State != "failed" {
		next = pastFailures + next
	}
	return items[:limit], next, nil
}

func (s *Store) itemSummaries(ctx context.Context, job, condition string, from uint64, limit int) ([]ItemSummary, error) {
	rows, _ := s.pool.Query(ctx, `SELECT index, image, `+itemName+`, state, EXISTS (SELECT FROM images WHERE id = image), error,
			(SELECT json_object_agg(key, value) FROM json_each(result) WHERE key <> 'zones' AND octet_length(value::text) <= 262144)
		FROM (SELECT * FROM items WHERE job = $1 AND index >= $2 AND `+condition+` ORDER BY index LIMIT $3) AS page ORDER BY index`, job, from, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[ItemSummary])
}
