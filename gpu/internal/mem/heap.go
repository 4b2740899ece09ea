package mem

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/subband-dev/subband/gpu/internal/device"
)

// ErrBusy reports that an allocation would fit, but for memory that is in use. It is worth trying again.
var ErrBusy = errors.New("the device's memory is in use")

// Heap hands out ranges of a few large buffers, the slabs, so that one binding reaches the data of
// many files. It is safe for concurrent use.
type Heap struct {
	device *device.Device
	shares Shares

	growing   sync.Mutex // held while a slab is made, which waits for the device
	mu        sync.Mutex
	slabs     []*slab
	allocated int64
}

type slab struct {
	buffer *device.Buffer
	free   []extent // in order, and never adjacent
}

type extent struct{ offset, size int64 }

// NewHeap returns a heap that has no slab yet.
func NewHeap(d *device.Device, shares Shares) *Heap { return &Heap{device: d, shares: shares} }

// Allocate returns a range of at least size bytes, of unknown content. While the heap is too full it calls
// evict, which frees some idle range or reports that there is none. Consecutive calls tend to give
// adjacent ranges, which one copy can fill.
func (h *Heap) Allocate(size int64, what string, evict func() bool) (device.Range, error) {
	if size > h.shares.Slab {
		return device.Range{}, &ExceededError{What: what, Needed: size, Available: h.shares.Slab}
	}
	size = Align(max(size, 1))
	for {
		r, err := h.take(size)
		full := errors.Is(err, ErrBusy) || errors.Is(err, device.ErrOutOfMemory)
		if !full || !evict() {
			return r, err
		}
	}
}

func (h *Heap) take(size int64) (device.Range, error) {
	h.growing.Lock()
	defer h.growing.Unlock()
	for {
		if r, ok := h.takeFree(size); ok {
			return r, nil
		}
		if err := h.grow(); err != nil {
			return device.Range{}, err
		}
	}
}

func (h *Heap) takeFree(size int64) (device.Range, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.slabs {
		if offset, ok := s.take(size); ok {
			h.allocated += size
			return device.Range{Buffer: s.buffer, Offset: offset, Size: size}, true
		}
	}
	return device.Range{}, false
}

// grow is called under h.growing, and takes h.mu only to add the slab.
func (h *Heap) grow() error {
	if int64(len(h.slabs)+1)*h.shares.Slab > h.shares.Heap {
		return ErrBusy
	}
	buffer, err := h.device.NewBuffer(device.Storage, h.shares.Slab)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.slabs = append(h.slabs, &slab{buffer: buffer, free: []extent{{0, h.shares.Slab}}})
	return nil
}

// Free returns a range that Allocate gave. Submitted commands may still use it: later ones run after them.
func (h *Heap) Free(r device.Range) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.IndexFunc(h.slabs, func(s *slab) bool { return s.buffer == r.Buffer })
	h.slabs[i].give(extent{r.Offset, r.Size})
	h.allocated -= r.Size
}

// Allocated returns the size of the ranges given out.
func (h *Heap) Allocated() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.allocated
}

func (s *slab) take(size int64) (offset int64, ok bool) {
	i := slices.IndexFunc(s.free, func(e extent) bool { return e.size >= size })
	if i < 0 {
		return 0, false
	}
	offset = s.free[i].offset
	if s.free[i] = (extent{offset + size, s.free[i].size - size}); s.free[i].size == 0 {
		s.free = slices.Delete(s.free, i, i+1)
	}
	return offset, true
}

func (s *slab) give(e extent) {
	first, _ := slices.BinarySearchFunc(s.free, e.offset, func(f extent, offset int64) int { return cmp.Compare(f.offset, offset) })
	end := first
	if end < len(s.free) && e.offset+e.size == s.free[end].offset {
		e.size += s.free[end].size
		end++
	}
	if first > 0 && s.free[first-1].offset+s.free[first-1].size == e.offset {
		first--
		e = extent{s.free[first].offset, s.free[first].size + e.size}
	}
	s.free = slices.Replace(s.free, first, end, e)
}
