package execute

import (
	"math/bits"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/mem"
)

// What large batches take. Others may share the GPU, so no buffer is made ahead at more than an eighth of the budget.
const (
	usualTables   = 16 << 20
	usualDownload = 64 << 20
	reservedShare = 8
)

// Reserve makes the buffers for so many batches and uploads at once, which would otherwise grow as work comes.
func (w *Workspace) Reserve(batches, uploads int, uploadBytes int64) error {
	largest := int64(1) << bits.Len64(uint64(w.shares.Budget/reservedShare/2)) // buffers grow in powers of two
	var err error
	grow := func(r *mem.Reused, size int64) {
		if err != nil {
			return
		}
		var buffer *device.Buffer
		buffer, err = r.Get(min(size, r.Limit, largest))
		if err == nil && r.Usage != device.Storage {
			_, err = buffer.Map() // which zeroes it the first time
		}
	}
	w.runners.fill(batches, w.newRunner, func(r *runner) {
		grow(&r.upload, usualTables)
		grow(&r.download, usualDownload)
	})
	w.transfers.fill(1, w.newTransfer, func(t *transfer) {
		grow(&t.upload, usualTables/16)
		grow(&t.download, usualTables/16)
	})
	w.uploaders.fill(uploads, w.newUploader, func(r *mem.Reused) { grow(r, uploadBytes) })

	w.submitting.Lock()
	defer w.submitting.Unlock()
	grow(&w.arena, w.shares.Arena)
	grow(&w.tables, usualTables)
	grow(&w.results, usualTables)
	if err == nil {
		_, err = w.lookupBuffer()
	}
	return err
}

// fill calls prepare with count different values, and leaves them idle.
func (p *idle[T]) fill(count int, create func() T, prepare func(*T)) {
	for range count {
		value := p.take(create)
		defer p.give(value)
		prepare(value)
	}
}

// UsualSpecs lists the kernels that need not wait for a request: all but those of expressions, masks and 64-bit arrays.
func UsualSpecs() (specs []*device.Spec) {
	for _, list := range stages() {
		for _, s := range list {
			specs = append(specs, s.spec)
		}
	}
	return append(specs, plainScanSpecs()...)
}
