package cpu

import (
	"context"
	"slices"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/storage/source"
)

// A batch of blocks is one core's job, and shares its reads. It ends on reaching either size.
const (
	batchSamples = 32 << 10
	batchBytes   = 256 << 10
)

func (e *execution) decodeBlocks(ctx context.Context) error {
	starts := []int{0}
	samples, bytes := 0, 0
	for i := range e.unit.Blocks {
		b := &e.unit.Blocks[i]
		samples, bytes = samples+int(b.Width)*int(b.Height), bytes+int(b.Bytes)
		if samples >= batchSamples || bytes >= batchBytes || i+1 == len(e.unit.Blocks) {
			starts, samples, bytes = append(starts, i+1), 0, 0
		}
	}
	return e.withWorkspaces(ctx, len(starts)-1, func(w *workspace, i int) error {
		return e.decodeBatch(w, starts[i], starts[i+1])
	})
}

func (e *execution) decodeBatch(w *workspace, first, end int) error {
	coded, err := e.gather(w, e.unit.Blocks[first:end])
	if err != nil {
		return err
	}
	w.jobs = w.jobs[:0]
	for i := first; i < end; i++ {
		b := &e.unit.Blocks[i]
		segments := e.unit.Segments[b.Segments.First:][:b.Segments.Count]
		w.jobs = append(w.jobs, block.Job{Coding: &b.Coding, Data: coded[:b.Bytes], Segments: segments, Out: e.arena[b.Offset:], Stride: int(b.Stride)})
		coded = coded[b.Bytes:]
	}
	defer clear(w.jobs) // a pooled workspace must not keep the arena alive
	if e.Transcoded != nil {
		return e.transcodeJobs(w, first)
	}
	if failed, status := w.decoder.DecodeAll(w.jobs); status != block.OK {
		return e.unit.BlockError(first+failed, status)
	}
	return nil
}

// gather returns the blocks' coded bytes, one after another.
func (e *execution) gather(w *workspace, blocks []plan.Block) ([]byte, error) {
	w.copies = w.copies[:0]
	var size int64
	for i := range blocks {
		span := blocks[i].Ranges
		for _, r := range e.unit.Ranges[span.First:][:span.Count] {
			if last := len(w.copies) - 1; last >= 0 && w.copies[last].From.End() == r.Offset {
				w.copies[last].From.Length += r.Length
			} else {
				w.copies = append(w.copies, source.Copy{From: r, To: size})
			}
			size += r.Length
		}
	}
	if len(w.copies) == 1 {
		return e.Source.View(w.copies[0].From, &w.coded)
	}
	w.coded = slices.Grow(w.coded[:0], int(size))[:size]
	return w.coded, e.Source.Gather(w.coded, w.copies)
}
