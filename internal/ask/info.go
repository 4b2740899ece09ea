package ask

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/options"
)

// Info describes files. The server does so as it stores them, and so has no such job.
var Info = &Kind{Name: "info", Scope: options.Upload, run: (*Service).runDescriptions,
	columns: (*Table).infoColumns, rows: (*Table).infoRows}

func (s *Service) runDescriptions(_ context.Context, tasks []*Task) {
	tasks = unfailed(tasks)
	parallel.For(len(tasks), func(i int) {
		t := tasks[i]
		info, err := s.Describe(t.Inputs[0], t.Options)
		if t.Err = err; err == nil {
			t.Result = &report.Result{Image: t.Image, Info: &info, Warnings: slices.Clone(info.Warnings)}
		}
	})
}

func (*Table) infoColumns() []string {
	return []string{"container", "coder", "width", "height", "frames", "bands", "depth", "signed", "tiles", "levels", "layers", "reversible", "crs"}
}

func (t *Table) infoRows(result *report.Result) [][]string {
	info := result.Info
	var depths, signs []string
	for _, c := range info.Components {
		depths, signs = append(depths, strconv.Itoa(c.Depth)), append(signs, strconv.FormatBool(c.Signed))
	}
	each := func(values []string) string { // one value, unless the components differ
		if len(slices.Compact(slices.Clone(values))) == 1 {
			return values[0]
		}
		return strings.Join(values, " ")
	}
	return [][]string{cellsOf(info.Container, info.Coder, info.Width, info.Height, info.Frames, info.Bands, each(depths), each(signs),
		info.Tiles, info.Levels, info.Layers, info.Reversible, t.text(info.CRS))}
}

func cellsOf(values ...any) []string {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = fmt.Sprint(value)
	}
	return cells
}
