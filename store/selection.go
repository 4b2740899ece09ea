package store

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/query/options"
)

// Selection names the files that a job is to read: those of Job, or else all that Search lists, or else Picks.
// Each name of an image is a file, so identical files each count. A stack counts, or else its parts do: never both.
type Selection struct {
	Job    string // whose items are taken, as far as their images are still stored
	Search *Search
	Picks  []Pick

	Members bool // a stack stands for its members
}

// Pick is the file of that Name. Without one, it is each of the image's files that Search finds.
type Pick struct {
	Image  string `json:"image"`
	Name   string `json:"name"`
	Search string `json:"search"`
}

// Selected is one file of a Selection.
type Selected struct {
	Image, Name string
	Options     *options.Set // of the item that it was, if any
	Overlaps    bool         // it is a stack, and shares some of its members with another that is selected
}

// parameters collects those of a query.
type parameters []any

func (p *parameters) add(value any) string {
	*p = append(*p, value)
	return "$" + strconv.Itoa(len(*p))
}

// chosen selects the place, image, name and options of what was asked for, before stacks are settled.
func (s Selection) chosen(p *parameters) string {
	switch {
	case s.Job != "":
		return "SELECT index, image, " + itemName + ", options FROM items WHERE job = " + p.add(s.Job) + ` AND EXISTS (SELECT FROM images WHERE id = image)
			AND (other_images IS NULL OR NOT EXISTS (SELECT FROM unnest(other_images) AS other WHERE NOT EXISTS (SELECT FROM images WHERE id = other)))`
	case s.Search == nil:
		var ids, names, patterns []string
		for _, pick := range s.Picks {
			ids, names, patterns = append(ids, label.Name(pick.Image)), append(names, label.Name(pick.Name)), append(patterns, likePatterns(pick.Search))
		}
		return `SELECT 0, pick.image, coalesce(nullif(pick.name, ''), given.name, ` + shownName + `, ''), NULL::json
			FROM unnest(` + p.add(ids) + `::text[], ` + p.add(names) + `::text[], ` + p.add(patterns) + `::text[]) AS pick (image, name, patterns)
			LEFT JOIN images ON id = pick.image
			LEFT JOIN image_names given ON pick.name = '' AND given.image = id AND ` + matchesAll("patterns")
	}
	return "SELECT 0, id, coalesce(given.name, " + shownName + "), NULL::json FROM images LEFT JOIN image_names given ON given.image = id AND " +
		matchesAll(p.add(likePatterns(s.Search.Text))) + " WHERE id IN (" + s.Search.listed(p, "") + ")"
}

// A stack whose members another holds too, as when a series was uploaded in two parts, gives way to that one.
// Products of different dates may share their files, if those are blank.
const wholeStacks = `, held AS MATERIALIZED (
		SELECT mine.stack, theirs.stack AS other, count(DISTINCT mine.number) AS members FROM stacks JOIN stack_members mine ON mine.stack = id
			JOIN stack_members theirs ON theirs.member = mine.member AND theirs.stack <> mine.stack GROUP BY 1, 2
	), pairs AS MATERIALIZED (
		SELECT a.id, other, held.members = a.size AND (b.size, b.id) > (a.size, a.id) AS gives_way
		FROM held JOIN stacks a ON a.id = stack JOIN stacks b ON b.id = other WHERE b.date IS NOT DISTINCT FROM a.date
	), superseded AS MATERIALIZED (
		SELECT id FROM pairs WHERE gives_way
	), files AS (
		SELECT place, name AS heading, 0 AS number, image, name, options,
			image IN (SELECT id FROM pairs WHERE other NOT IN (SELECT id FROM superseded)) AS overlapping FROM chosen
		WHERE NOT EXISTS (SELECT FROM stack_members JOIN stacks ON id = stack WHERE member = chosen.image)
			AND NOT EXISTS (SELECT FROM image_names product JOIN stacks ON id = product.image WHERE product.name = chosen.product)
			AND NOT EXISTS (SELECT FROM superseded WHERE id = chosen.image)
	)`

// A member takes the name that it has in its product's folder, or else its latest. An input of several images stays as it is.
// Repeats are found by sorting: a join of chosen with itself would be quadratic whenever the planner expects a search to find few.
const stacksAsMembers = `, spread AS (
		SELECT place, name AS heading, 0 AS number, image, name, options FROM chosen
		WHERE options->'images' IS NOT NULL OR NOT EXISTS (SELECT FROM stack_members WHERE stack = image)
		UNION ALL
		SELECT DISTINCT ON (member, file.name) place, chosen.name, number, member, file.name, NULL::json
		FROM chosen JOIN stack_members ON stack = chosen.image, LATERAL (SELECT coalesce(
			(SELECT name FROM image_names WHERE image = member ORDER BY strpos(name, chosen.name || '/') > 0 DESC, position DESC LIMIT 1), '') AS name) AS file
		WHERE options->'images' IS NULL
	), files AS (
		SELECT *, false AS overlapping FROM (SELECT *, bool_or(number = 0) OVER (PARTITION BY image) AS is_chosen FROM spread) AS marked WHERE number = 0 OR NOT is_chosen
	)`

const asChosen = ", files AS (SELECT place, name AS heading, 0 AS number, image, name, options, false AS overlapping FROM chosen)"

// query selects columns of the files: in a job's order, or else by name.
func (s Selection) query(columns string) (string, []any) {
	settled := wholeStacks
	if s.Members {
		settled = stacksAsMembers
	} else if s.Job != "" {
		settled = asChosen
	}
	var p parameters
	sql := `WITH chosen AS MATERIALIZED (
			SELECT place, image COLLATE "C", name COLLATE "C", options, ` + productOf("name") + ` AS product FROM (` + s.chosen(&p) + `) AS asked (place, image, name, options)
		), stacks AS MATERIALIZED (
			SELECT id, size, info->>'sensing_time' AS date
			FROM (SELECT stack, count(*) AS size FROM stack_members WHERE stack IN (SELECT image FROM chosen) GROUP BY stack) AS counted JOIN images ON id = stack
		)` + settled + " SELECT " + columns + " FROM files ORDER BY place, heading, number, image"
	return sql, append([]any{unplanned}, p...)
}

// EachSelected visits the files of a selection, as they were at one moment.
func (s *Store) EachSelected(ctx context.Context, selection Selection, visit func(Selected) error) error {
	sql, args := selection.query("image, name, options, overlapping")
	rows, _ := s.pool.Query(ctx, sql, args...)
	defer rows.Close()
	for rows.Next() {
		file, err := pgx.RowToStructByPos[Selected](rows)
		if err == nil {
			err = visit(file)
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

// Survey counts the files of a selection, and names the first few.
func (s *Store) Survey(ctx context.Context, selection Selection, few int) (total int, first []Selected, err error) {
	sql, args := selection.query("count(*) OVER (), image, name")
	rows, _ := s.pool.Query(ctx, sql+" LIMIT "+strconv.Itoa(few), args...)
	var file Selected
	_, err = pgx.ForEachRow(rows, []any{&total, &file.Image, &file.Name}, func() error { first = append(first, file); return nil })
	return total, first, err
}
