package engine_test

import (
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// Palettes, subsampling, frames and slides all reach a scan by another way than they reach plain statistics.
func TestScansSeeWhatPlainStatisticsDoInTheCorpus(t *testing.T) {
	entries, most := fixture.WholeCorpus(t), int64(1<<16)
	if *allKernels {
		most = 1 << 20
	}
	onBoth(t, func(a asker) {
		if a.backend == engine.GPU && !*allKernels {
			a.Skip("needs -kernels")
		}
		compared := 0
		for i, entry := range entries {
			in := inputOf(entry.Read(t))
			for _, options := range []plan.Options{{}, {Reduce: 1, Raw: true}} {
				if s, err := a.engine.Select(in, options); err != nil || s.Samples() > most {
					continue
				}
				results := a.runAll(engine.Request{Input: in, Options: options},
					engine.Request{Input: in, Options: options, Analysis: &analysis.Options{Percentiles: []float64{50}}},
					engine.Request{Input: in, Options: options, Analysis: &analysis.Options{Grid: []int{61, 47}}})
				for _, r := range results[1:] {
					if got, want := momentsIn(r), momentsIn(results[0]); got != want {
						a.Errorf("entry %d with %+v: a scan gives %.400s, and plain statistics %.400s", i, options, got, want)
					}
					compared++
				}
			}
		}
		if a.Logf("compared %d", compared); compared == 0 {
			a.Error("no file was small enough")
		}
	})
}

func momentsIn(r engine.Result) string {
	if r.Err != nil {
		return r.Err.Error()
	}
	bands := r.Aggregates.Statistics().Bands
	for i := range bands {
		bands[i].Percentiles = nil
	}
	return asJSON(bands)
}
