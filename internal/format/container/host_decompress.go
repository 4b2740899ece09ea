package container

import (
	"cmp"
	"context"
	"image"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/storage/source"
)

// codedCell is what a page's decompress function is given.
type codedCell struct {
	Source *source.Source
	Place  source.Range
	Size   image.Point // of its part within the image
	Frame  int
	Number int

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

	defaultCellMemory = NewCellMemory(maxCellBytes)

	lastHostCellsID atomic.Uint64
)

// CellMemory bounds what the large cells of many files take together.
type CellMemory struct {
	// kept has those of which a part was read, since a viewer's next tile or a device's next window wants another.
	kept *cache.Memo[largeCellKey, []byte]
	// inUse is for those that are being decompressed and read, and loading for the bytes that cells are cut from.
	// Whoever holds a claim is computing, so a wait for one is short and needs no deadline.
	inUse, loading *memory.Pool
}

// NewCellMemory keeps so many bytes of cells, and lets those in use take as much again.
func NewCellMemory(bytes int64) *CellMemory {
	return &CellMemory{cache.NewMemo[largeCellKey, []byte](bytes), memory.NewPool(bytes, fault.Memory), memory.NewPool(bytes, fault.Memory)}
}

const (
	// cellOverdraft is the factor by which a cell that is decompressed alone may exceed the memory.
	cellOverdraft = 4
	// cellCopies counts a cell, and its coded bytes or a library's picture of it.
	cellCopies = 2
)

type largeCellKey struct {
	id uint64
	Cell
}

func newHostCells(pages []hostPage, in *CellMemory) *hostCells {
	return &hostCells{pages: pages, memory: cmp.Or(in, defaultCellMemory), id: lastHostCellsID.Add(1)}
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
	if most := cellOverdraft * h.memory.inUse.Size(); size > most {
		return fault.OverLimit(fault.Memory, "the file has %d MiB of samples in one compressed piece, and the budget has %d MiB for one; "+
			"write it again as a tiled TIFF or as JPEG 2000", size>>20, most>>20)
	}
	release := func() {}
	defer func() { release() }()
	data, _, err := h.memory.kept.Get(largeCellKey{h.id, at}, !mostOfIt, func() ([]byte, int64, error) {
		claimed, err := h.memory.inUse.ClaimUpTo(context.Background(), cellCopies*size)
		if err != nil {
			return nil, 0, err
		}
		if release = claimed; !mostOfIt {
			h.forgetWithFile()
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
	data, _, err := h.memory.kept.Get(largeCellKey{h.id, Cell{Frame: -1}}, keep, func() ([]byte, int64, error) {
		if keep { // What the cache could not hold would be loaded again for each cell, and so is refused.
			release, err := h.memory.loading.Claim(context.Background(), size)
			if err != nil {
				return nil, 0, err
			}
			defer release()
			h.forgetWithFile()
		}
		data, err := load()
		return data, size, err
	})
	return data, err
}

func (h *hostCells) forgetWithFile() {
	h.cleanup.Do(func() { runtime.AddCleanup(h, h.memory.forget, h.id) })
}

func (m *CellMemory) forget(id uint64) {
	m.kept.Forget(func(k largeCellKey) bool { return k.id == id })
}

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
