package api

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/jobs"
	"github.com/subband-dev/subband/store"
)

// A table writes items as CSV, with the columns that any of them needs.
type table struct {
	*csv.Writer
	kind              string
	zones, histograms bool
	percentiles       []float64
}

// writeCSV writes a row for each band of each item, or of each of its zones, and one for an item without statistics.
func (s *server) writeCSV(ctx context.Context, w http.ResponseWriter, job store.Job, state string) error {
	t := &table{Writer: csv.NewWriter(w), kind: job.Kind}
	if err := s.Store.EachOptions(ctx, job.ID, t.widen); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="`+job.ID+`.csv"`)
	if err := t.Write(t.header()); err != nil {
		return err
	}
	if err := s.eachItem(ctx, job, state, t.writeItem); err != nil {
		return err
	}
	t.Flush()
	return t.Error()
}

func (t *table) widen(o options.Set) {
	t.zones = t.zones || o.Zoned()
	t.histograms = t.histograms || o.Histograms()
	for _, p := range o.Percentiles {
		if i, found := slices.BinarySearch(t.percentiles, p); !found && len(t.percentiles) < mostPercentileColumns {
			t.percentiles = slices.Insert(t.percentiles, i, p)
		}
	}
}

// mostPercentileColumns is within what spreadsheets open.
const mostPercentileColumns = 10_000

func (t *table) header() []string {
	return slices.Concat([]string{"index", "image", "name", "state"}, t.resultHeader(), []string{"error", "detail"})
}

func (t *table) resultHeader() (columns []string) {
	switch t.kind {
	case jobs.Decode:
		return []string{"format", "dtype", "shape"}
	case jobs.Validate:
		return validationColumns
	}
	if t.zones {
		columns = append(columns, "zone", "zone_id", "zone_name")
	}
	columns = append(columns, "band", "count", "sum", "mean", "min", "max", "var", "std", "masked_pixels", "valid_percent")
	for _, p := range t.percentiles {
		columns = append(columns, analysis.Percentile{P: p}.Name())
	}
	if t.histograms {
		columns = append(columns, "histogram")
	}
	return columns
}

func (t *table) writeItem(item store.Item) error {
	about := []string{strconv.Itoa(item.Index), textCell(item.Image), textCell(item.Name), item.State}
	failure := []string{"", ""}
	if item.Error != nil {
		failure = []string{string(item.Error.Code), textCell(item.Error.Detail)}
	}
	var result report.Result
	if item.Result != nil {
		if err := json.Unmarshal(item.Result, &result); err != nil {
			return err
		}
	}
	for _, cells := range t.resultRows(&result) {
		if err := t.Write(slices.Concat(about, cells, failure)); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) resultRows(result *report.Result) (rows [][]string) {
	switch {
	case result.Pixels != nil:
		return [][]string{{result.Pixels.Format, result.Pixels.DType, strings.ReplaceAll(commaList(result.Pixels.Shape), ",", "x")}}
	case result.Validation != nil:
		return [][]string{validationCells(result.Validation)}
	}
	for _, z := range result.Zones {
		for _, b := range z.Bands {
			rows = append(rows, append([]string{strconv.Itoa(z.Index), textCell(z.ID), textCell(z.Name)}, t.bandCells(b)...))
		}
	}
	var noZone []string
	if t.zones {
		noZone = []string{"", "", ""}
	}
	for i := 0; i < len(result.Bands) && len(result.Zones) == 0; i++ {
		rows = append(rows, slices.Concat(noZone, t.bandCells(result.Bands[i])))
	}
	if rows == nil {
		rows = append(rows, make([]string, len(t.resultHeader())))
	}
	return rows
}

// bandCells has the digits that JSON has.
func (t *table) bandCells(b analysis.Band) []string {
	cells := []string{textCell(b.Name), strconv.FormatInt(b.Count, 10), string(b.Sum), string(b.Mean), string(b.Min), string(b.Max),
		string(b.Var), string(b.Std), strconv.FormatInt(b.MaskedPixels, 10), string(b.ValidPercent)}
	for _, percent := range t.percentiles {
		var value analysis.Number
		if i := slices.IndexFunc(b.Percentiles, func(p analysis.Percentile) bool { return p.P == percent }); i >= 0 {
			value = b.Percentiles[i].Value
		}
		cells = append(cells, string(value))
	}
	if !t.histograms {
		return cells
	}
	var histogram []byte
	if b.Histogram != nil {
		histogram, _ = b.Histogram.MarshalJSON() // It came from JSON.
	}
	return append(cells, string(histogram))
}

var validationColumns = []string{"valid", "departures", "damaged_tiles", "first_fault", "first_fault_offset", "sha256",
	"container", "coder", "width", "height", "frames", "components", "tiles", "levels", "layers", "progression", "reversible"}

func validationCells(v *engine.Validation) []string {
	var code, offset any = "", ""
	if len(v.Departures) > 0 {
		code, offset = v.Departures[0].Code, v.Departures[0].Offset
	} else if len(v.DamagedTiles) > 0 {
		code, offset = v.DamagedTiles[0].Code, v.DamagedTiles[0].Offset
	}
	values := []any{v.Valid, v.DepartureCount, v.DamagedTileCount, code, offset, v.SHA256}
	if c := v.Coding; c != nil {
		values = append(values, c.Container, c.Coder, c.Width, c.Height, c.Frames, len(c.Components), c.Tiles, c.Levels, c.Layers, c.Progression, c.Reversible)
	}
	cells := make([]string, len(validationColumns))
	for i, value := range values {
		cells[i] = fmt.Sprint(value)
	}
	return cells
}

// textCell puts an apostrophe before text that a spreadsheet would run as a formula.
func textCell(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
