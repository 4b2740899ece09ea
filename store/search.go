package store

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/label"
)

// A shorter word would match ids by chance.
var idPrefix = regexp.MustCompile(`^[[:xdigit:]]{8,}$`)

// Search finds the images that have a name which holds every word of Text, whatever its case and accents.
// A word may also be the start of the id.
type Search struct {
	Text string
	View View
}

// View says how a list shows stacks.
type View uint8

// The views.
const (
	StacksAndParts View = iota
	WholeStacks         // in place of their parts. A stack is found by its members too.
	PartsOnly
)

// SearchImages lists a page of images, the newest first.
func (s *Store) SearchImages(ctx context.Context, search Search, cursor string, limit int) (images []Image, next string, err error) {
	before, err := strconv.ParseInt(cmp.Or(cursor, strconv.Itoa(math.MaxInt64)), 10, 64)
	if err != nil {
		return nil, "", badCursor(cursor)
	}
	p := parameters{before, limit + 1}
	const newest = " ORDER BY position DESC LIMIT $2"
	sql := "SELECT " + imageColumns + " FROM (SELECT * FROM images WHERE id IN (" + search.listed(&p, " AND position < $1"+newest) + ")" + newest +
		") AS images ORDER BY position DESC"
	rows, _ := s.pool.Query(ctx, sql, append([]any{unplanned}, p...)...)
	return collectPage(rows, limit, func(i Image) string { return strconv.FormatInt(i.position, 10) }, scanImage)
}

// productOf gives the folder of the product that a file lies in, or NULL. Beside its bands, a product holds masks and previews.
func productOf(name string) string {
	return `CASE WHEN strpos(` + name + `, '.SAFE/') > 0 THEN substring(` + name + ` FROM '([^/]+\.SAFE)/')
		WHEN strpos(` + name + `, '/GRANULE/') > 0 THEN substring(` + name + ` FROM '([^/]+)/GRANULE/') END COLLATE "C"`
}

// listed selects the ids of what the search finds. Each of its parts ends with more, a further condition on a row of images.
func (s Search) listed(p *parameters, more string) string {
	matches, nameMatches := s.conditions(p)
	found := "SELECT id FROM images WHERE " + matches
	switch s.View {
	case PartsOnly:
		return found + " AND NOT EXISTS (SELECT FROM stack_members WHERE stack = id)" + more
	case WholeStacks:
		found += ` AND NOT EXISTS (SELECT FROM stack_members WHERE member = id) AND NOT EXISTS (
			SELECT FROM image_names product JOIN stack_members ON stack = product.image AND number = 1 WHERE product.name = ` + productOf("images.name") + ")"
		if nameMatches != "" {
			byMember := "SELECT id FROM images WHERE id IN (SELECT stack FROM stack_members JOIN image_names ON image = member WHERE " + nameMatches + ")"
			return "(" + found + more + ") UNION ALL (" + byMember + more + ")"
		}
	}
	return found + more
}

func searchWords(text string) []string {
	words := strings.Fields(label.Fold(label.Name(text)))
	slices.SortFunc(words, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) // The longest is likely to rule out the most.
	return slices.Compact(words)
}

// conditions are about a row of images, and one of image_names. Without words, the second is "".
func (s Search) conditions(p *parameters) (matches, nameMatches string) {
	var inName, inID []string
	for _, word := range searchWords(s.Text) {
		condition := "folded LIKE " + p.add(likePattern(word)) // Unlike strpos, this tells the planner how rare the word is.
		if idPrefix.MatchString(word) {
			parameter := p.add(word)
			condition += " OR starts_with(image, " + parameter + ")"
			inID = append(inID, "starts_with(id, "+parameter+")")
		}
		inName = append(inName, "("+condition+")")
	}
	if inName == nil {
		return "true", ""
	}
	nameMatches = strings.Join(inName, " AND ")
	matches = "id IN (SELECT image FROM image_names WHERE " + nameMatches + ")"
	if len(inID) == len(inName) { // An image without a name may match too.
		matches = "(" + matches + " OR " + strings.Join(inID, " AND ") + ")"
	}
	return matches, nameMatches
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

func likePattern(word string) string { return "%" + likeEscapes.Replace(word) + "%" }

// likePatterns gives one for each word of a search, between spaces.
func likePatterns(text string) string {
	return strings.ReplaceAll(likePattern(strings.Join(searchWords(text), " ")), " ", "% %")
}

// matchesAll is about a row of image_names, and a value from likePatterns.
func matchesAll(patterns string) string {
	return "folded LIKE ALL (string_to_array(" + patterns + ", ' '))"
}

// shownName is about a row of images. A series has no name, so it goes by the folder of its first slice.
const shownName = `coalesce(nullif(images.name, ''), (SELECT regexp_replace(slice.name, '(?<=.)/[^/]*$', '')
	FROM stack_members JOIN images slice ON slice.id = member WHERE stack = images.id AND number = 1), '') COLLATE "C"`

// Files is what a search finds of one image, which has a name for each of several identical files.
type Files struct {
	Name  string // the latest
	Count int
}

// FilesFound tells, in the order of the ids, what a Pick of each with this search would give.
func (s *Store) FilesFound(ctx context.Context, ids []string, search string) ([]Files, error) {
	found := " FROM image_names WHERE image = wanted AND " + matchesAll("$2")
	rows, _ := s.pool.Query(ctx, "SELECT coalesce((SELECT name"+found+" ORDER BY position DESC LIMIT 1), "+shownName+"), greatest((SELECT count(*)"+found+`), 1)
		FROM unnest($1::text[]) WITH ORDINALITY AS list (wanted, place) LEFT JOIN images ON id = wanted ORDER BY place`, ids, likePatterns(search))
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Files])
}
