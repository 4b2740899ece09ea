package ask

import (
	"context"
	"slices"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/query/options"
)

// Kind is a kind of task, and so of job.
type Kind struct {
	Name  string // part of the HTTP contract, and stored with each job
	Title string
	Scope options.Scope // of the options that it takes

	Pools      bool // its results merge into one
	HasOutput  bool // each result comes with a file
	ChunkItems int  // the most items of a job that a node takes at a time

	planned bool                                     // the engine prepares its tasks
	pixels  bool                                     // and does so for pixels
	size    func(*Service, *Task)                    // if set, adds what a prepared task needs beyond the engine
	run     func(*Service, context.Context, []*Task) // answers those of the tasks that have not failed

	columns func(*Table) []string
	rows    func(*Table, *report.Result) [][]string
}

// The kinds.
var (
	Stats = &Kind{Name: "stats", Title: "Statistics", Scope: options.Stats, Pools: true, ChunkItems: 256,
		planned: true, run: (*Service).runStatistics,
		columns: (*Table).statisticsColumns, rows: (*Table).statisticsRows}

	Decode = &Kind{Name: "decode", Title: "Decode", Scope: options.Pixels, HasOutput: true, ChunkItems: 32,
		planned: true, pixels: true, size: (*Service).sizePixels, run: (*Service).runPixels,
		columns: (*Table).pixelsColumns, rows: (*Table).pixelsRows}

	Validate = &Kind{Name: "validate", Title: "Validation", Scope: options.Validate, ChunkItems: 32,
		run:     (*Service).runValidations,
		columns: (*Table).validationColumns, rows: (*Table).validationRows}

	Transcode = &Kind{Name: "transcode", Title: "Transcode", Scope: options.Transcode, HasOutput: true, ChunkItems: 32,
		run:     (*Service).runTranscodings,
		columns: (*Table).transcodingColumns, rows: (*Table).transcodingRows}
)

// Kinds lists them all.
var Kinds = []*Kind{Stats, Decode, Validate, Transcode}

// KindNamed returns nil for an unknown name.
func KindNamed(name string) *Kind {
	if i := slices.IndexFunc(Kinds, func(k *Kind) bool { return k.Name == name }); i >= 0 {
		return Kinds[i]
	}
	return nil
}
