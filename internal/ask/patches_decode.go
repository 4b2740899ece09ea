package ask

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"image"
	"iter"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/raster"
)

// decodedPatches is where a request's patches lie, and how their decoding went.
type decodedPatches struct {
	room     *room
	backends map[report.Backend]bool
	warnings []fault.Warning
}

// sharedFailure is that of a read for several patches. It does not tell which of them are affected, if any is.
type sharedFailure struct {
	error
	patches []*patch
}

// decodePatches gives each patch's frames their Data. Its caller must close their room.
func (s *Service) decodePatches(ctx context.Context, list *patchList) (*decodedPatches, error) {
	decoded, err := s.runReads(ctx, s.sharedReads(ctx, list.families), list.pixelBytes)
	failure, isShared := errors.AsType[sharedFailure](err)
	if !isShared {
		return decoded, err
	}
	others := slices.DeleteFunc(slices.Clone(list.patches), func(p *patch) bool {
		_, found := slices.BinarySearchFunc(failure.patches, p, func(a, b *patch) int { return a.index - b.index })
		return found
	})
	return s.runReads(ctx, ownReads(slices.Concat(failure.patches, others)), list.pixelBytes)
}

var readKind = &Kind{planned: true, pixels: true, size: (*Service).sizeRead, run: (*Service).decodeReads}

// runReads ends at the first read that fails.
func (s *Service) runReads(ctx context.Context, reads iter.Seq[*read], pixelBytes int64) (*decodedPatches, error) {
	room, err := s.claimRoom(ctx, pixelBytes, onePatience)
	if err != nil {
		return nil, err
	}
	d := &decodedPatches{room: room, backends: map[report.Backend]bool{}}
	tasks := func(yield func(*Task) bool) {
		for r := range reads {
			if !yield(r.task(room)) {
				return
			}
		}
	}
	// The pixels have their room, and only a part of each file is read. So batches are cut by what they need besides.
	batches := s.batchesBy(ctx, readKind, tasks, func(*Task) int64 { return 0 }, s.shareOfResults)
	if err := s.runBatches(ctx, readKind, batches, d.take); err != nil {
		room.close()
		return nil, err
	}
	return d, nil
}

func (d *decodedPatches) take(batch []*Task) error {
	for _, t := range batch {
		if err := cmp.Or(t.Err, t.read.err); err != nil && t.read.shared {
			return sharedFailure{err, t.read.patches}
		} else if err != nil {
			return blame(t.read.patches[0].index, err)
		}
		d.backends[t.Result.Backend], d.warnings = true, fault.AddWarnings(d.warnings, t.Result.Warnings...)
	}
	return nil
}

// task asks for the read's pixels. The patches that share them get their Data now, since other reads will fill it at the same time.
func (r *read) task(room *room) *Task {
	like := r.patches[0].family.task
	t := &Task{Image: like.Image, Options: like.Options, Inputs: like.Inputs, read: r, room: room}
	if !r.shared {
		t.Options.Region = r.patches[0].asked
		return t
	}
	t.Options.Region, t.Options.Pad = []int{r.region.Min.X, r.region.Min.Y, r.region.Dx(), r.region.Dy()}, false
	for _, p := range r.patches {
		if p.frames[0].Bands[0].Data != nil {
			continue
		}
		for i, frame := range p.frames {
			p.frames[i] = frame.Allocate(room.allocate)
		}
	}
	return t
}

func (*Service) sizeRead(t *Task) {
	if !t.read.shared {
		t.work.Allocator = t.room.allocate
		return
	}
	for _, frame := range t.work.Shapes {
		t.hostBytes += frame.Bytes()
	}
}

func (s *Service) decodeReads(ctx context.Context, tasks []*Task) {
	s.runWork(ctx, tasks, func(t *Task, from *engine.Result) {
		t.Result = t.newResult(from)
		if !t.read.shared {
			t.read.patches[0].frames = from.Frames
			return
		}
		grid, _ := t.work.Grid()
		t.read.err = t.read.paste(from.Frames, grid.Rect().Min)
	})
}

// paste copies the read's frames, which begin at a point of their grid, to its patches.
func (r *read) paste(frames []*raster.Image, first image.Point) error {
	for _, p := range r.patches {
		for i, frame := range frames {
			for k := range frame.Bands {
				to, band := &p.frames[i].Bands[k], &frame.Bands[k]
				if err := convert(band, to.Format); err != nil {
					return err
				}
				to.Paste(band, first.Sub(p.rect.Min))
			}
		}
	}
	return nil
}

// convert gives a read's band the format of its patches'. They differ in a view of a file with missing
// tiles, which is in floats only for the regions near those.
func convert(band *raster.Band, format raster.Format) error {
	if band.Format == format {
		return nil
	}
	if format != array.Float32.Format() {
		return errors.New("a missing tile lies near the read, but near none of its patches")
	}
	floats, row := raster.NewBand(format, band.Width, band.Height), make([]float64, band.Width)
	for y := range band.Height {
		band.Values(0, y, row)
		for x, v := range row {
			binary.LittleEndian.PutUint32(floats.Bytes(x, y, 1), math.Float32bits(float32(v)))
		}
	}
	*band = floats
	return nil
}
