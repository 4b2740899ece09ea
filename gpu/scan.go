package gpu

import (
	"context"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/scan"
	"github.com/subband-dev/subband/internal/work"
)

// Scan makes one pass over pixels. Its windows share batches with all other work.
func (p *Pool) Scan(ctx context.Context, s *scan.Scan) (scan.Result, error) {
	if len(p.stations()) == 0 {
		return scan.Result{}, errNoDevice
	}
	if err := checkReadable(s); err != nil {
		return scan.Result{}, err
	}
	if result, handled, err := p.reduceFloats(ctx, s); handled {
		return result, err
	}
	j := p.runScan(ctx, s, p.partSamples())
	for smaller := p.partSamples() / 4; j.worthCutting(smaller, s.Images[0].Selection.Samples()); smaller /= 4 {
		j = p.runScan(ctx, s, smaller)
	}
	outcome := j.outcome()
	if outcome.Err != nil {
		return scan.Result{}, outcome.Err
	}
	return scan.Result{
		Tallies: j.tallies, Counts: j.counts, Warnings: outcome.Warnings, Device: outcome.Device, Cache: outcome.Cache,
		Queue: outcome.Queue, Prepare: outcome.Prepare, Execute: outcome.Execute,
	}, nil
}

func checkReadable(s *scan.Scan) error {
	for _, input := range s.Inputs {
		switch band := s.Images[input.Image].Selection.Bands[input.Band].Array; {
		case input.Domain.Bits() > 32:
			return fault.New(fault.GPUUnsupportedOp,
				"the shaders read samples of up to 32 bits, and this array's have 64; use backend=auto, or save it in a 32-bit type")
		case band != nil && band.Offset%band.Type.Size() != 0:
			return fault.New(fault.GPUUnsupportedOp,
				"the array's header is not padded, so the shaders cannot read its samples; use backend=auto, or save it again with numpy")
		}
	}
	return nil
}

// MaxBins is the most bins that one scan should count into: few enough for any window's to fit every device.
func (p *Pool) MaxBins() int {
	bins := int64(4 << 20)
	for _, s := range p.stations() {
		bins = min(bins, s.node.Shares.Tables/8)
	}
	return int(max(bins, 4096))
}

func (p *Pool) runScan(ctx context.Context, s *scan.Scan, windowSamples int64) *job {
	c := p.newCall(ctx)
	j := c.newJob()
	switch s.Ask {
	case scan.AskMoments:
		j.tallies = make([]scan.Tally, len(s.Targets))
	case scan.AskCounts:
		j.counts = make([][]int64, len(s.Targets))
		for i, target := range s.Targets {
			bins := 0
			for _, segment := range target.Segments {
				bins += segment.Bins()
			}
			j.counts[i] = make([]int64, bins)
		}
	case scan.AskPixels:
	}
	tasks := make([]work.Task, len(s.Images))
	for i, im := range s.Images {
		tasks[i] = work.Task{ID: im.ID, Source: im.Source, Selection: im.Selection}
	}
	kernels, windows := execute.ScanKernels(s), s.Windows(windowSamples)
	items := make([]*item, len(windows))
	for i := range windows {
		items[i] = &item{job: j, index: i, window: &window{Scan: execute.Scan{Scan: s, Window: &windows[i], Kernels: kernels}}}
		p.placeSamples(items[i], tasks)
	}
	c.start(items)
	c.pending.Wait()
	return j
}

// gather adds a window's findings to its job's.
func (j *job) gather(w *window) {
	for i, tally := range w.Tallies {
		j.tallies[w.Window.Pieces[i].Target].Merge(tally)
	}
	for i, counts := range w.Counts {
		total := j.counts[w.Window.Pieces[i].Target]
		for bin, count := range counts {
			total[bin] += int64(count)
		}
	}
	w.Tallies, w.Counts, w.Layout = nil, nil, nil
}
