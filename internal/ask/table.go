package ask

import (
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
)

// Table lays the items of one kind out in rows, with the columns that any of them needs.
type Table struct {
	kind              *Kind
	text              func(string) string
	zones, histograms bool
	percentiles       []float64
}

// Item is an input of a job or a command, and what came of it.
type Item struct {
	Index  int            `json:"index"`
	Image  string         `json:"image"`
	Name   string         `json:"name"`
	State  string         `json:"state"`
	Result *report.Result `json:"result,omitempty"`
	Error  *fault.Error   `json:"error,omitempty"`
}

// NewTable returns a table whose cells of users' text go through escape.
func NewTable(kind *Kind, escape func(string) string) *Table { return &Table{kind: kind, text: escape} }

// mostPercentileColumns is within what spreadsheets open.
const mostPercentileColumns = 10_000

// Widen adds the columns that an item with these options needs. It comes before Header and Rows.
func (t *Table) Widen(o options.Set) {
	t.zones = t.zones || o.Zoned()
	t.histograms = t.histograms || o.Histograms()
	for _, p := range o.Percentiles {
		if i, found := slices.BinarySearch(t.percentiles, p); !found && len(t.percentiles) < mostPercentileColumns {
			t.percentiles = slices.Insert(t.percentiles, i, p)
		}
	}
}

// Header names the columns.
func (t *Table) Header() []string {
	return slices.Concat([]string{"index", "image", "name", "state"}, t.kind.columns(t), []string{"error", "detail", "backend", "warnings"})
}

// Rows gives at least one row, whatever the item's state.
func (t *Table) Rows(item Item) (rows [][]string) {
	if item.Result != nil {
		rows = t.kind.rows(t, item.Result)
	}
	if rows == nil {
		rows = [][]string{make([]string, len(t.kind.columns(t)))}
	}
	about := []string{strconv.Itoa(item.Index), t.text(item.Image), t.text(item.Name), item.State}
	failure := []string{"", ""}
	if item.Error != nil {
		failure = []string{string(item.Error.Code), t.text(item.Error.Detail)}
	}
	var backend string
	var codes []string
	if item.Result != nil {
		backend = item.Result.Backend.Kind
		for _, w := range item.Result.Warnings {
			codes = append(codes, w.Code)
		}
	}
	for i, cells := range rows {
		rows[i] = slices.Concat(about, cells, failure, []string{backend, strings.Join(codes, " ")})
	}
	return rows
}

// ForSpreadsheets puts an apostrophe before text that a spreadsheet would run as a formula.
func ForSpreadsheets(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
