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

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/raster"
)

// stripBytes bounds the samples that are held at once. It admits a row of tiles of a large slide.
const stripBytes = 128 << 20

// hash sets the hashes, which docs/formats.md defines. They take samples in row order, so that the tiling does not show.
func (v *validator) hash(ctx context.Context) error {
	hashes := make([]hash.Hash, len(v.whole.Bands))
	for i := range hashes {
		hashes[i] = sha256.New()
	}
	const stripsAtOnce = 256 // small frames share dispatches
	var tasks []backend.Task
	held := int64(0)
	for frame, strip := range v.strips() {
		selection, err := v.selectStored(plan.Options{Frame: &frame, Region: &strip})
		if err != nil {
			return err
		}
		size := storedBytes(selection)
		if held += size; held > v.stripBytes || len(tasks) == stripsAtOnce {
			if err := v.hashStrips(ctx, tasks, hashes); err != nil {
				return err
			}
			tasks, held = nil, size
		}
		tasks = append(tasks, backend.Task{Source: v.request.Source, Selection: selection, Pixels: selection.NewImage()})
	}
	if err := v.hashStrips(ctx, tasks, hashes); err != nil {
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
	if tileRows := v.Coding.TileSize[1]; size.Y < whole.Dy() && size.Y > tileRows {
		size.Y -= size.Y % tileRows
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

func (v *validator) hashStrips(ctx context.Context, tasks []backend.Task, hashes []hash.Hash) error {
	if v.whole.IsArray() {
		for _, task := range tasks {
			if err := task.Selection.ReadArray(ctx, task.Source, task.Pixels); err != nil {
				return err
			}
		}
	} else if err := cmp.Or(v.decode(ctx, tasks)...); err != nil {
		return err
	}
	parallel.For(len(hashes), func(band int) {
		for _, task := range tasks {
			hashBand(hashes[band], &task.Pixels.Bands[band])
		}
	})
	return nil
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
