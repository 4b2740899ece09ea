package ask

import (
	"context"
	"slices"
	"strconv"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/query/analysis"
)

func (s *Service) runStatistics(ctx context.Context, tasks []*Task) {
	s.runWork(ctx, tasks, func(t *Task, from *engine.Result) {
		if t.Pass != nil {
			t.Counts = from.Counts
			return
		}
		t.Result = t.newResult(from)
		t.Result.Statistics, t.Pool = from.Aggregates.Statistics(), from.Aggregates.Pool(from.Warnings...)
	})
}

func (t *Table) statisticsColumns() (columns []string) {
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

// statisticsRows gives a row for each band, or for each band of each zone.
func (t *Table) statisticsRows(result *report.Result) (rows [][]string) {
	for _, z := range result.Zones {
		for _, b := range z.Bands {
			rows = append(rows, append([]string{strconv.Itoa(z.Index), t.text(z.ID), t.text(z.Name)}, t.bandCells(b)...))
		}
	}
	if len(result.Zones) > 0 {
		return rows
	}
	var noZone []string
	if t.zones {
		noZone = []string{"", "", ""}
	}
	for _, b := range result.Bands {
		rows = append(rows, slices.Concat(noZone, t.bandCells(b)))
	}
	return rows
}

// bandCells has the digits that JSON has.
func (t *Table) bandCells(b analysis.Band) []string {
	cells := []string{t.text(b.Name), strconv.FormatInt(b.Count, 10), string(b.Sum), string(b.Mean), string(b.Min), string(b.Max),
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
