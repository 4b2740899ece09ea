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

// sizePixels also refuses what the output's format cannot hold, before any decoding.
func (s *Service) sizePixels(t *Task) {
	encoding := t.Options.Encoding()
	shapes := paddedShapes(t.work)
	if t.Err = export.Check(shapes, encoding); t.Err != nil {
		return
	}
	t.rowBytes = export.WideRowBytes(shapes, encoding)
	t.hostBytes += t.rowBytes
	if t.Err = s.config.Memory.Large.Check(t.rowBytes); t.Err != nil {
		return
	}
	var masks []*raster.Image
	if encoding.HoldsMask() {
		masks, t.Err = t.work.AddMasks()
	}
	for _, mask := range masks {
		t.pixelBytes += bytesWithCopies(mask, t.work.Padding, export.MaskScratchBytes)
	}
	for _, frame := range t.work.Shapes {
		t.pixelBytes += bytesWithCopies(frame, t.work.Padding, func(img *raster.Image) int64 { return export.ScratchBytes(img, encoding) })
	}
}

func paddedShapes(work *engine.Work) []*raster.Image {
	shapes := make([]*raster.Image, len(work.Shapes))
	for i, frame := range work.Shapes {
		shapes[i] = work.Padding.Shape(frame)
	}
	return shapes
}

// bytesWithCopies is what a frame takes until it has been written.
func bytesWithCopies(frame *raster.Image, padding *raster.Padding, scratchOf func(*raster.Image) int64) int64 {
	bytesOf := func(img *raster.Image) int64 {
		return img.Bytes() + scratchOf(img) + memory.Padding(2*len(img.Bands)+2)
	}
	if padding == nil {
		return bytesOf(frame)
	}
	return bytesOf(frame) + bytesOf(padding.Shape(frame))
}

func (s *Service) runPixels(ctx context.Context, tasks []*Task) {
	s.runWork(ctx, tasks, func(t *Task, from *engine.Result) {
		pixels, encoding := from.Frames, t.Options.Encoding()
		encoding.Allocator, encoding.TempFolder = t.work.Allocator, s.config.TempFolder
		t.Result = t.newResult(from)
		t.Result.Warnings = append(t.Result.Warnings, export.Losses(pixels[0], encoding)...)
		if t.work.Padding != nil {
			pixels, encoding = finishFrames(pixels, encoding, t.work.Padding)
		}
		if t.Options.Pad && t.Options.Region != nil {
			t.Result.Region = [4]int(t.Options.Region)
		}
		t.Result.Pixels = describePixels(pixels, encoding)
		if asked := t.Options.Asked(); asked != nil {
			t.Result.Applied = &analysis.Applied{Options: *asked}
		}
		t.Output = func(w io.Writer) error { return s.writePixels(ctx, w, t.room, pixels, encoding) }
	})
}

// finishFrames pads after any window, so that the padding has no part in an automatic one.
func finishFrames(frames []*raster.Image, encoding export.Options, padding *raster.Padding) ([]*raster.Image, export.Options) {
	frames, encoding = export.ApplyWindow(frames, encoding)
	for i, frame := range frames {
		frames[i] = padding.Apply(frame, encoding.Allocator)
	}
	return frames, encoding
}

func describePixels(frames []*raster.Image, encoding export.Options) *report.Pixels {
	dtype, shape := export.Describe(frames, encoding)
	return &report.Pixels{Format: string(encoding.Format), DType: dtype, Shape: shape, Bytes: export.Size(frames, encoding)}
}

// writePixels claims its buffers beside the pixels. If there is no room it does without, and so never waits.
func (s *Service) writePixels(ctx context.Context, w io.Writer, from *room, frames []*raster.Image, encoding export.Options) error {
	pool, bytes := s.config.Memory.Pixels, export.BufferBytes(frames, encoding)
	if pool.TryClaim(ctx, bytes, 0) {
		defer pool.Release(bytes)
	} else {
		encoding.Frugal = true
	}
	return from.send(w, func(w io.Writer) error { return export.WriteFrames(w, frames, encoding) })
}

func (*Table) pixelsColumns() []string { return []string{"format", "dtype", "shape"} }

func (*Table) pixelsRows(result *report.Result) [][]string {
	p := result.Pixels
	return [][]string{{p.Format, p.DType, shapeText(p.Shape)}}
}

func shapeText(shape []int) string {
	sides := make([]string, len(shape))
	for i, side := range shape {
		sides[i] = strconv.Itoa(side)
	}
	return strings.Join(sides, "x")
}
