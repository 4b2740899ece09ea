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

	// prepare checks and sizes those of the tasks that have not failed, and run answers them.
	prepare func(*Service, []*Task)
	run     func(*Service, context.Context, []*Task)

	columns func(*Table) []string
	rows    func(*Table, *report.Result) [][]string
}

// The kinds.
var (
	Stats = &Kind{Name: "stats", Title: "Statistics", Scope: options.Stats, Pools: true, ChunkItems: 256,
		prepare: (*Service).prepareStatistics, run: (*Service).runStatistics,
		columns: (*Table).statisticsColumns, rows: (*Table).statisticsRows}

	Decode = &Kind{Name: "decode", Title: "Decode", Scope: options.Pixels, HasOutput: true, ChunkItems: 32,
		prepare: (*Service).preparePixels, run: (*Service).runPixels,
		columns: (*Table).pixelsColumns, rows: (*Table).pixelsRows}

	Validate = &Kind{Name: "validate", Title: "Validation", Scope: options.Validate, ChunkItems: 32,
		prepare: func(*Service, []*Task) {}, run: (*Service).runValidations,
		columns: (*Table).validationColumns, rows: (*Table).validationRows}

	Transcode = &Kind{Name: "transcode", Title: "Transcode", Scope: options.Transcode, HasOutput: true, ChunkItems: 32,
		prepare: func(*Service, []*Task) {}, run: (*Service).runTranscodings,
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
