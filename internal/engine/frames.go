package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
)

// maxFrames bounds the frames of one request's pixels. Each is prepared by itself, and takes about frameBytes for that.
const (
	maxFrames  = 1 << 15
	frameBytes = 4 << 10
)

// ErrManyFrames is the error of a request that is over its FrameLimit.
var ErrManyFrames = errors.New("the file has too many frames to be prepared beside others")

// prepareFrames adds the work of each frame after the first, which w is. Frames may differ in their units, and so in their type.
func (w *Work) prepareFrames(images []analysis.Input, count int) error {
	if count > maxFrames {
		return fault.New(fault.TooLarge, "the file has %d frames, and one output holds at most %d; choose one with frame=0", count, maxFrames)
	}
	if limit := w.request.FrameLimit; limit > 0 && count > limit {
		return ErrManyFrames
	}
	w.laterFrames = make([]*Work, count-1)
	parallel.For(count-1, func(i int) {
		frame, inFrame := &Work{request: w.request}, slices.Clone(images)
		for k := range inFrame {
			inFrame[k].Options.Frame = cmp.Or(inFrame[k].Options.Frame, new(i+1))
		}
		w.laterFrames[i], frame.Err = frame, frame.bind(inFrame)
	})
	for i, frame := range w.laterFrames {
		if frame.Err != nil {
			return fmt.Errorf("frame %d: %w", i+1, frame.Err)
		}
		w.Shapes = append(w.Shapes, frame.Shapes...)
		w.HostBytes += frameBytes
	}
	return nil
}

// framesOf counts the frames that a request leaves open.
func framesOf(images []analysis.Input) int {
	count := 1
	for _, image := range images {
		if image.Options.Frame == nil {
			count = max(count, image.File.Levels[image.Options.Level].Frames)
		}
	}
	return count
}

// appendPieces lists all that has to run for a request: its own work, and then that of its later frames and masks.
func (w *Work) appendPieces(all []*Work) []*Work {
	all = append(all, w)
	for _, piece := range slices.Concat(w.laterFrames, w.masks) {
		piece.Allocator = w.Allocator
		all = append(all, piece)
	}
	return all
}

// joinPieces makes one result of those that begin a list, in the order of appendPieces.
func (w *Work) joinPieces(results []Result) Result {
	r, later := results[0], results[1:]
	if r.Pixels != nil {
		r.Frames = []*raster.Image{r.Pixels}
	}
	for _, frame := range later[:len(w.laterFrames)] {
		r.Err, r.Frames, r.Samples = cmp.Or(r.Err, frame.Err), append(r.Frames, frame.Pixels), r.Samples+frame.Samples
		r.Warnings, r.Cache = fault.AddWarnings(r.Warnings, frame.Warnings...), max(r.Cache, frame.Cache)
		r.Execute = max(r.Execute, frame.Queue+frame.Execute-r.Queue) // They ran side by side.
		if frame.Backend == CPU {
			r.Backend, r.Device = CPU, frame.Device
		}
	}
	for k, mask := range later[len(w.laterFrames):][:len(w.masks)] {
		if r.Err = cmp.Or(r.Err, mask.Err); r.Err == nil {
			r.Frames[k].Mask = mask.Pixels
		}
	}
	if r.Err != nil {
		return Result{Err: r.Err}
	}
	r.CodedBytes = w.request.bytes()
	return r
}
