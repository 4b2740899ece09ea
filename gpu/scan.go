package gpu

import (
	"context"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/reduce"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/query/scan"
)

// ScanAll makes passes over pixels, whose sections share batches with each other and with all other work.
// A scan fails alone.
func (p *Pool) ScanAll(ctx context.Context, scans []*scan.Scan) []backend.Result {
	if err := p.usable(); err != nil {
		return backend.Failures(len(scans), err)
	}
	samples := p.partSamples()
	ops := p.run(ctx, len(scans), func(subtasks []*subtask, op *operation, i int) []*subtask {
		if run, ok := floatRun(scans[i]); ok && p.slots().ShardBytes() >= reduce.ChunkBytes {
			return p.appendFloats(subtasks, op, slotOf(&scans[i].Images[0]), run)
		}
		return appendSections(subtasks, op, scans[i], samples)
	})
	results := make([]backend.Result, len(scans))
	for i, op := range ops {
		again := func(samples int64) *operation {
			return p.run(ctx, 1, func(subtasks []*subtask, op *operation, _ int) []*subtask {
				return appendSections(subtasks, op, scans[i], samples)
			})[0]
		}
		if op.partials != nil && !op.mergeFloats() {
			op = again(samples)
		}
		results[i] = op.splitUntilItFits(samples, scans[i].Images[0].Selection, again).finalResult()
	}
	return results
}

// MaxBins is the most bins that one scan should count into: few enough for any section's to fit every device.
func (p *Pool) MaxBins() int {
	bins := int64(scan.MaxBins)
	for _, w := range p.workers() {
		bins = min(bins, w.device.Shares.Tables/8)
	}
	return int(max(bins, 4096))
}

func appendSections(subtasks []*subtask, op *operation, s *scan.Scan, sectionSamples int64) []*subtask {
	op.result.Totals = s.NewTotals()
	tasks := make([]backend.Task, len(s.Images))
	for i, im := range s.Images {
		tasks[i] = backend.Task{ID: im.ID, Source: im.Source, Selection: im.Selection}
	}
	kernels, sections := execute.ScanKernels(s), s.Sections(sectionSamples)
	for i := range sections {
		sub := &subtask{op: op, index: i, section: &section{Scan: execute.Scan{Scan: s, Section: &sections[i], Kernels: kernels}}}
		sub.placeSamples(tasks)
		subtasks = append(subtasks, sub)
	}
	return subtasks
}

// gather adds a section's totals to its operation's.
func (op *operation) gather(s *section) {
	for i, tally := range s.Tallies {
		op.result.Tallies[s.Section.Pieces[i].Target].Merge(tally)
	}
	for i, counts := range s.Counts {
		if total := &op.result.Counts[s.Section.Pieces[i].Target]; *total == nil {
			*total = counts
		} else {
			scan.AddCounts(*total, counts)
		}
	}
	s.Tallies, s.Counts, s.Layout, s.planes, s.decoded = nil, nil, nil, nil, nil
}
