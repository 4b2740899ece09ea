package cpu

import (
	"image"

	"github.com/subband-dev/subband/internal/raster"
)

// keptBands implements scan.KeptSamples.
type keptBands struct {
	pixels *raster.Image
	rect   image.Rectangle
	pool   *arenaPool
	words  []int32 // that hold the pixels
}

func (k *keptBands) Bounds() image.Rectangle { return k.rect }
func (k *keptBands) Free()                   { k.pool.put(k.words) }

// roomToKeep returns memory that lasts for the request's later scans, if it has any and there is room at once.
func (w *section) roomToKeep(rect image.Rectangle, bytes int64) *keptBands {
	if w.Kept == nil {
		return nil
	}
	pool := w.planner.backend.kept
	words := pool.tryGet(int(bytes/4 + 1))
	if words == nil {
		return nil
	}
	kept := &keptBands{rect: rect, pool: pool, words: words}
	w.keeping = append(w.keeping, kept)
	return kept
}

// freeUnfilled gives back the room of the samples that a failed section never decoded.
func (w *section) freeUnfilled() {
	for _, kept := range w.keeping {
		if kept.pixels == nil {
			kept.Free()
		}
	}
}
