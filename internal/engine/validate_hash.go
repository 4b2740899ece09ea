package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"image"
	"iter"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/raster"
)

// stripBytes bounds the samples that are held at once. It admits a row of tiles of a large slide.
const stripBytes = 128 << 20

// hashWhole is hash for a file whose damage is an error.
func (v *validator) hashWhole(ctx context.Context) (err error) {
	v.strict = true
	if v.whole, err = v.selectStored(plan.Options{}); err != nil {
		return err
	}
	return v.hash(ctx)
}

// hash sets the hashes, which docs/validation.md defines. They take samples in row order, so that the tiling does not show.
// A band's hash takes one core, so the next strips are decoded meanwhile, if memory allows.
func (v *validator) hash(ctx context.Context) error {
	hashes := make([]hash.Hash, len(v.whole.Bands))
	for i := range hashes {
		hashes[i] = sha256.New()
	}
	var hashing errgroup.Group
	defer func() { _ = hashing.Wait() }() // on the way out with another error
	held := int64(0)
	err := v.eachBatchOfStrips(func(tasks []backend.Task, size int64) error {
		if held+size > v.stripBytes {
			if err := hashing.Wait(); err != nil {
				return err
			}
		}
		if err := cmp.Or(v.decodeStrips(ctx, tasks), hashing.Wait()); err != nil {
			return err
		}
		held = size
		hashing.Go(func() error { return parallel.Guard(func() error { hashStrips(tasks, hashes); return nil }) })
		return nil
	})
	if err := cmp.Or(err, hashing.Wait()); err != nil {
		return err
	}
	all := sha256.New()
	for i, band := range v.whole.Bands {
		v.ComponentSHA256 = append(v.ComponentSHA256, hex.EncodeToString(hashes[i].Sum(nil)))
		all.Write(fmt.Appendf(nil, "%d %d %d %s\n", band.Rect.Dx(), band.Rect.Dy(), v.Coding.Frames, v.ComponentSHA256[i]))
	}
	v.SHA256 = hex.EncodeToString(all.Sum(nil))
	return nil
}

// batchesHeld is how many batches of strips fit in stripBytes, where the tiles allow. Small ones let hashing start early.
const batchesHeld = 4

// eachBatchOfStrips visits tasks that have no pixels yet, with the bytes that those will take.
func (v *validator) eachBatchOfStrips(visit func(tasks []backend.Task, size int64) error) error {
	const stripsAtOnce = 256 // small frames share dispatches
	var tasks []backend.Task
	size := int64(0)
	for frame, strip := range v.strips() {
		selection, err := v.selectStored(plan.Options{Frame: &frame, Region: &strip})
		if err != nil {
			return err
		}
		more := storedBytes(selection)
		if len(tasks) > 0 && size+more > v.stripBytes/batchesHeld || len(tasks) == stripsAtOnce {
			if err := visit(tasks, size); err != nil {
				return err
			}
			tasks, size = nil, 0
		}
		tasks, size = append(tasks, backend.Task{Source: v.request.Source, Selection: selection, Transcoded: v.transcoded}), size+more
	}
	return visit(tasks, size)
}

// storedBytes is the size of one frame's samples.
func storedBytes(s *plan.Selection) (size int64) {
	for _, band := range s.Bands {
		size += int64(band.Rect.Dx()) * int64(band.Rect.Dy()) * int64(band.SampleBytes())
	}
	return size
}

// strips cuts each frame into whole rows of tiles if they fit, or else into rows, or else into pieces of a row.
func (v *validator) strips() iter.Seq2[int, image.Rectangle] {
	whole, size := v.whole.Region, v.whole.Region.Size()
	rows := float64(v.stripBytes) / float64(max(storedBytes(v.whole), 1)) * float64(size.Y)
	if size.Y = int(min(rows, float64(size.Y))); size.Y == 0 {
		size = image.Pt(max(int(rows*float64(size.X)), 1), 1)
	}
	if tileRows := v.Coding.TileSize[1]; tileRows < size.Y {
		size.Y = max(int(min(rows/batchesHeld, float64(whole.Dy()+tileRows-1)))/tileRows, 1) * tileRows
	}
	return func(yield func(int, image.Rectangle) bool) {
		for frame := range v.Coding.Frames {
			for y := 0; y < whole.Dy(); y += size.Y {
				for x := 0; x < whole.Dx(); x += size.X {
					if !yield(frame, image.Rect(x, y, x+size.X, y+size.Y)) {
						return
					}
				}
			}
		}
	}
}

func (v *validator) decodeStrips(ctx context.Context, tasks []backend.Task) error {
	for i := range tasks {
		tasks[i].Pixels = tasks[i].Selection.NewImage()
	}
	return cmp.Or(v.decode(ctx, tasks)...)
}

func hashStrips(tasks []backend.Task, hashes []hash.Hash) {
	parallel.For(len(hashes), func(band int) {
		for _, task := range tasks {
			hashBand(hashes[band], &task.Pixels.Bands[band])
		}
	})
}

// hashBand writes samples as little-endian int32, so that their depth does not show. An array's wider types stay as they are.
func hashBand(h hash.Hash, band *raster.Band) {
	if !band.FitsInt32() || band.SampleBytes() == 4 {
		h.Write(band.Data)
		return
	}
	var samples [1024]int32
	var wide [4 * len(samples)]byte
	for at, count := 0, band.Width*band.Height; at < count; at += len(samples) {
		run := samples[:min(len(samples), count-at)]
		band.Row(at, 0, run)
		for i, sample := range run {
			binary.LittleEndian.PutUint32(wide[4*i:], uint32(sample))
		}
		h.Write(wide[:4*len(run)])
	}
}
