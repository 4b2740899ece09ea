package container

import (
	"context"
	"image"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// codedCell is what a page's decompress function is given.
type codedCell struct {
	Source *source.Source
	Place  source.Range
	Size   image.Point // of its part within the image
	Frame  int

	scratch *[]byte
	readErr error // is the storage's, and no damage
}

// read returns a range of the file. The bytes last until the next call, or until decompress returns.
func (c *codedCell) read(r source.Range) (data []byte, err error) {
	if r.End() > c.Source.Size() {
		return nil, cutCell(c.Source)
	}
	data, c.readErr = c.Source.View(r, c.scratch)
	return data, c.readErr
}

// largeCellBytes parts tiles from such cells as a whole photograph, which take long to decompress again.
const largeCellBytes = 8 << 20

var (
	cellBuffers = sync.Pool{New: func() any { return new([]byte) }}

	// largeCells keeps those of which a part was read, since a viewer's next tile or a device's next window wants another.
	largeCells = cache.NewMemo[largeCellKey, []byte](maxCellBytes)
	// largeCellRoom bounds the bytes of those that are being decompressed.
	largeCellRoom = semaphore.NewWeighted(maxCellBytes)

	lastHostCellsID atomic.Uint64
)

type largeCellKey struct {
	id uint64
	Cell
}

func newHostCells(pages []hostPage) *hostCells {
	return &hostCells{pages: pages, id: lastHostCellsID.Add(1)}
}

// decompressed gives use the bytes of a cell.
func (h *hostCells) decompressed(page *hostPage, at Cell, cell *codedCell, mostOfIt bool, use func([]byte)) error {
	size := page.layout.Bytes(image.Rectangle{Max: page.cellSize}).End()
	if size <= largeCellBytes {
		buffer := cellBuffers.Get().(*[]byte)
		defer cellBuffers.Put(buffer)
		*buffer = slices.Grow((*buffer)[:0], int(size))[:size]
		err := page.fill(*buffer, cell)
		if err == nil {
			use(*buffer)
		}
		return err
	}
	data, _, err := largeCells.Get(largeCellKey{h.id, at}, !mostOfIt, func() ([]byte, int64, error) {
		// Whoever holds room is computing, so this wait is short and needs no deadline.
		if err := largeCellRoom.Acquire(context.Background(), size); err != nil {
			return nil, 0, err
		}
		defer largeCellRoom.Release(size)
		if !mostOfIt {
			h.forgetWithFile.Do(func() { runtime.AddCleanup(h, forgetLargeCells, h.id) })
		}
		data := make([]byte, size)
		return data, size, page.fill(data, cell)
	})
	if err == nil {
		use(data)
	}
	return err
}

// shared gives the bytes that all the cells are cut from. If keep is set, they stay in the cache.
func (h *hostCells) shared(size int64, keep bool, load func() ([]byte, error)) ([]byte, error) {
	data, _, err := largeCells.Get(largeCellKey{h.id, Cell{Frame: -1}}, keep, func() ([]byte, int64, error) {
		if keep {
			h.forgetWithFile.Do(func() { runtime.AddCleanup(h, forgetLargeCells, h.id) })
		}
		data, err := load()
		return data, size, err
	})
	return data, err
}

func forgetLargeCells(id uint64) { largeCells.Forget(func(k largeCellKey) bool { return k.id == id }) }

// fill decompresses a cell, and gives a library's error a code.
func (p *hostPage) fill(dst []byte, cell *codedCell) error {
	cell.scratch = cellBuffers.Get().(*[]byte)
	err := p.decompress(dst, cell)
	if cap(*cell.scratch) <= largeCellBytes {
		cellBuffers.Put(cell.scratch)
	}
	if err == nil || cell.readErr != nil || fault.CodeOf(err) != "" {
		return err
	}
	return fault.DamagedAt(cell.Place.Offset, "the samples do not decompress: %v", err)
}
