package engine

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
)

// maxFrames bounds the frames of one request's pixels. Each runs by itself, and takes about frameBytes for that.
const (
	maxFrames      = 1 << 15
	frameBytes     = 4 << 10
	frameBandBytes = 1 << 10 // for each band after the first
)

// checkFrames checks each frame after the first, which w is, and adds its shape. Frames may differ in their units, and so in their type.
func (w *Work) checkFrames(count int) (err error) {
	if count > maxFrames {
		return fault.New(fault.TooLarge, "the file has %d frames, and one output holds at most %d; choose one with frame=0", count, maxFrames)
	}
	w.HostBytes += int64(count-1) * (frameBytes + int64(len(w.Selection.Bands)-1)*frameBandBytes)
	if w.Shapes, err = shapesOf(count, w.frame); w.needsMasks() {
		w.HostBytes += int64(count) * frameBytes
	}
	return err
}

// frame returns the work of one frame.
func (w *Work) frame(index int) *Work {
	if index == 0 {
		return w
	}
	frame, images := &Work{request: w.request}, slices.Clone(w.images)
	for k := range images {
		images[k].Options.Frame = cmp.Or(images[k].Options.Frame, &index)
	}
	if err := frame.bind(images); err != nil {
		frame.Err = fmt.Errorf("frame %d: %w", index, err)
	}
	return frame
}

// shapesOf keeps no work, since its memory is yet to be claimed. Neighbours that are alike share a shape.
func shapesOf(count int, workOf func(index int) *Work) ([]*raster.Image, error) {
	const framesAtOnce = 256
	shapes, errs := make([]*raster.Image, count), make([]error, count/framesAtOnce+1)
	parallel.Spans(count, framesAtOnce, func(first, end int) {
		for i := first; i < end; i++ {
			w := workOf(i)
			if errs[first/framesAtOnce] = w.Err; w.Err != nil {
				return
			}
			if shapes[i] = w.Shapes[0]; i > first && reflect.DeepEqual(shapes[i], shapes[i-1]) {
				shapes[i] = shapes[i-1]
			}
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return shapes, nil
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

// appendPieces lists all that has to run for a request: the work of each frame, and then that of their masks.
func (w *Work) appendPieces(all []*Work) []*Work {
	frames := len(w.Shapes)
	if frames <= 1 && !w.withMasks {
		return append(all, w)
	}
	pieces := make([]*Work, frames, 2*frames)
	parallel.For(frames, func(i int) { pieces[i] = w.frame(i) })
	if w.withMasks {
		pieces = pieces[:2*frames]
		parallel.For(frames, func(i int) { pieces[frames+i] = pieces[i].mask() })
	}
	for _, piece := range pieces {
		piece.Allocator = w.Allocator
	}
	return append(all, pieces...)
}

// joinPieces makes one result of those that begin a list, in the order of appendPieces.
func (w *Work) joinPieces(results []Result) Result {
	r, frames := results[0], max(len(w.Shapes), 1)
	if r.Pixels != nil {
		r.Frames = []*raster.Image{r.Pixels}
	}
	for _, frame := range results[1:frames] {
		r.Err, r.Frames, r.Samples = cmp.Or(r.Err, frame.Err), append(r.Frames, frame.Pixels), r.Samples+frame.Samples
		r.Warnings, r.Cache = fault.AddWarnings(r.Warnings, frame.Warnings...), max(r.Cache, frame.Cache)
		r.Execute = max(r.Execute, frame.Queue+frame.Execute-r.Queue) // They ran side by side.
		if frame.Backend == CPU {
			r.Backend, r.Device = CPU, frame.Device
		}
	}
	for k := 0; w.withMasks && k < frames; k++ {
		mask := &results[frames+k]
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
