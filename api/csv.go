package api

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/report"
	"github.com/subband-dev/subband/store"
)

var (
	itemColumns  = []string{"index", "image", "name", "state"}
	bandColumns  = []string{"band", "count", "sum", "mean", "min", "max", "var", "std", "masked_pixels", "valid_percent"}
	errorColumns = []string{"error", "detail"}
)

// writeCSV writes a row for each band of each item, and one for an item without statistics.
func (s *server) writeCSV(ctx context.Context, w http.ResponseWriter, job store.Job) error {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="`+job.ID+`.csv"`)
	table := csv.NewWriter(w)
	if err := table.Write(slices.Concat(itemColumns, bandColumns, errorColumns)); err != nil {
		return err
	}
	if err := s.eachItem(ctx, job, func(item store.Item) error { return writeRows(table, item) }); err != nil {
		return err
	}
	table.Flush()
	return table.Error()
}

func writeRows(table *csv.Writer, item store.Item) error {
	about := []string{strconv.Itoa(item.Index), textCell(item.Image), textCell(item.Name), item.State}
	failure := make([]string, len(errorColumns))
	if item.Error != nil {
		failure = []string{string(item.Error.Code), textCell(item.Error.Detail)}
	}
	var result report.Result
	if item.Result != nil {
		if err := json.Unmarshal(item.Result, &result); err != nil {
			return err
		}
	}
	if len(result.Bands) == 0 {
		return table.Write(slices.Concat(about, make([]string, len(bandColumns)), failure))
	}
	for _, b := range result.Bands {
		band := []string{textCell(b.Name), numberCell(&b.Count), b.SumExact, numberCell(b.Mean), numberCell(b.Min), numberCell(b.Max),
			numberCell(b.Var), numberCell(b.Std), numberCell(&b.MaskedPixels), numberCell(b.ValidPercent)}
		if err := table.Write(slices.Concat(about, band, failure)); err != nil {
			return err
		}
	}
	return nil
}

// numberCell has the digits that JSON has.
func numberCell[T int64 | float64](n *T) string {
	if n == nil {
		return ""
	}
	text, _ := json.Marshal(*n) // It came from JSON.
	return string(text)
}

// textCell puts an apostrophe before text that a spreadsheet would run as a formula.
func textCell(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
