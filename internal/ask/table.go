package ask

import (
	"encoding/csv"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/query/zone"
)

// Table lays the items of one kind out in rows, with the columns that any of them needs.
type Table struct {
	kind              *Kind
	text              func(string) string
	zones, histograms bool
	percentiles       []float64
	properties        []string // of the zones' features
	propertyColumn    map[string]int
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
func NewTable(kind *Kind, escape func(string) string) *Table {
	return &Table{kind: kind, text: escape, propertyColumn: map[string]int{}}
}

// Together these are within what spreadsheets open.
const (
	mostPercentileColumns = 10_000
	mostPropertyColumns   = zone.MaxProperties
)

// Widen adds the columns that an item with these options needs. It comes before Header and Rows.
func (t *Table) Widen(o options.Set) {
	t.zones = t.zones || o.Zoned()
	t.histograms = t.histograms || o.Histograms()
	t.AddProperties(o.Properties())
	for _, p := range o.Percentiles {
		if i, found := slices.BinarySearch(t.percentiles, p); !found && len(t.percentiles) < mostPercentileColumns {
			t.percentiles = slices.Insert(t.percentiles, i, p)
		}
	}
}

// AddProperties adds a column for each of these properties of zones. They come last, so that the other columns keep their places.
func (t *Table) AddProperties(names []string) {
	for _, name := range names {
		if _, found := t.propertyColumn[name]; !found && len(t.properties) < mostPropertyColumns {
			t.propertyColumn[name] = len(t.properties)
			t.properties = append(t.properties, name)
		}
	}
}

// Header names the columns.
func (t *Table) Header() []string {
	header := slices.Concat([]string{"index", "image", "name", "state"}, t.kind.columns(t), []string{"error", "detail", "backend", "warnings"})
	if t.kind == Stats {
		header = append(header, "sensing_time")
	}
	for _, name := range t.properties {
		header = append(header, t.text("properties."+name))
	}
	return header
}

// Rows gives at least one row, whatever the item's state.
func (t *Table) Rows(item Item) iter.Seq[[]string] {
	var rows [][]string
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
	var backend, sensed string
	var codes []string
	if item.Result != nil {
		backend, sensed = item.Result.Backend.Kind, item.Result.SensingTime
		for _, w := range item.Result.Warnings {
			codes = append(codes, w.Code)
		}
	}
	last := []string{backend, strings.Join(codes, " ")}
	if t.kind == Stats {
		last = append(last, sensed)
	}
	return func(yield func([]string) bool) { // Many zones times many properties are too much to hold.
		for i, cells := range rows {
			if !yield(slices.Concat(about, cells, failure, last, t.propertyCells(item.Result, i))) {
				return
			}
		}
	}
}

// propertyCells serves a row of a result, whose zones have a row for each band. Strings are bare, null is empty, and the rest is JSON.
func (t *Table) propertyCells(result *report.Result, row int) []string {
	cells := make([]string, len(t.properties))
	if len(cells) == 0 || result == nil || len(result.Zones) == 0 {
		return cells
	}
	for name, value := range zone.Properties(result.Zones[row/len(result.Bands)].Properties) {
		column, found := t.propertyColumn[name]
		if !found {
			continue
		}
		var text string
		if json.Unmarshal(value, &text) == nil {
			cells[column] = t.text(text)
		} else {
			cells[column] = string(value)
		}
	}
	return cells
}

// WriteCSV writes an item's rows, and flushes them.
func (t *Table) WriteCSV(w *csv.Writer, item Item) error {
	for row := range t.Rows(item) {
		if err := w.Write(row); err != nil {
			return err
		}
	}
	w.Flush()
	return w.Error()
}

// ForSpreadsheets puts an apostrophe before text that a spreadsheet would run as a formula.
func ForSpreadsheets(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
