package ask

import (
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
)

// preparePixels also refuses what the output's format cannot hold, before any decoding.
func (s *Service) preparePixels(tasks []*Task) {
	s.prepareWork(tasks, true)
	for _, t := range unfailed(tasks) {
		if t.work.Err != nil {
			continue
		}
		encoding := t.Options.Encoding()
		if t.Err = export.Check(t.work.Shapes, encoding); t.Err != nil {
			continue
		}
		if encoding.HoldsMask() {
			var masks []*raster.Image
			masks, t.Err = t.work.AddMasks()
			for _, mask := range masks {
				t.pixelBytes += mask.Bytes() + export.MaskScratchBytes(mask) + memory.Padding(len(mask.Bands)+1)
			}
		}
		for _, frame := range t.work.Shapes {
			t.pixelBytes += frame.Bytes() + export.ScratchBytes(frame, encoding) + memory.Padding(2*len(frame.Bands)+1)
		}
	}
}

func (s *Service) runPixels(ctx context.Context, tasks []*Task) {
	s.runWork(ctx, tasks, func(t *Task, from *engine.Result) {
		pixels, encoding := from.Frames, t.Options.Encoding()
		encoding.Allocator, encoding.TempFolder = t.work.Allocator, s.config.TempFolder
		dtype, shape := export.Describe(pixels, encoding)
		t.Result = t.newResult(from)
		t.Result.Warnings = append(t.Result.Warnings, export.Losses(pixels[0], encoding)...)
		t.Result.Pixels = &report.Pixels{Format: string(encoding.Format), DType: dtype, Shape: shape}
		if asked := t.Options.Asked(); asked != nil {
			t.Result.Applied = &analysis.Applied{Options: *asked}
		}
		t.Output = func(w io.Writer) error {
			if encoding.Allocator != nil {
				w = memory.Copying(w)
			}
			return s.writePixels(ctx, w, pixels, encoding)
		}
	})
}

// writePixels claims its buffers beside the pixels. If there is no room it does without, and so never waits.
func (s *Service) writePixels(ctx context.Context, w io.Writer, frames []*raster.Image, encoding export.Options) error {
	pool, bytes := s.config.Memory.Pixels, export.BufferBytes(frames, encoding)
	if pool.TryClaim(ctx, bytes, 0) {
		defer pool.Release(bytes)
	} else {
		encoding.Frugal = true
	}
	return export.WriteFrames(w, frames, encoding)
}

func (*Table) pixelsColumns() []string { return []string{"format", "dtype", "shape"} }

func (*Table) pixelsRows(result *report.Result) [][]string {
	p := result.Pixels
	sides := make([]string, len(p.Shape))
	for i, side := range p.Shape {
		sides[i] = strconv.Itoa(side)
	}
	return [][]string{{p.Format, p.DType, strings.Join(sides, "x")}}
}
