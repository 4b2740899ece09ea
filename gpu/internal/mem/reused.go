package mem

import (
	"math/bits"

	"github.com/subband-dev/subband/gpu/internal/device"
)

const smallestReused = 64 << 10

// Reused is a buffer that is kept between uses and grows in powers of two. It is not safe for concurrent use.
type Reused struct {
	Device *device.Device
	Usage  device.Usage
	Limit  int64
	What   string // for messages
	Meter  *Meter

	buffer *device.Buffer
}

// Get returns the buffer, with at least size bytes. Growing loses its content.
func (r *Reused) Get(size int64) (*device.Buffer, error) {
	if r.buffer != nil && size <= r.buffer.Size() {
		return r.buffer, nil
	}
	if size > r.Limit {
		return nil, &ExceededError{What: r.What, Needed: size, Available: r.Limit}
	}
	if r.buffer != nil {
		r.Close()
		// The old buffer lives until the work that uses it ends, and the budget has no room for both.
		if r.Usage == device.Storage {
			if err := r.Device.WaitIdle(); err != nil {
				return nil, err
			}
		}
	}
	buffer, err := r.Device.NewBuffer(r.Usage, min(1<<bits.Len64(uint64(max(size, smallestReused)-1)), r.Limit))
	if err != nil {
		return nil, err
	}
	r.buffer = buffer
	r.Meter.Add(buffer.Size())
	return buffer, nil
}

// Mapped is Get for an Upload buffer: it also waits until the device has read it, and returns its bytes.
func (r *Reused) Mapped(size int64) (*device.Buffer, []byte, error) {
	buffer, err := r.Get(size)
	if err != nil {
		return nil, nil, err
	}
	data, err := buffer.Map()
	return buffer, data, err
}

// Close frees the buffer. A later Get makes a new one.
func (r *Reused) Close() {
	if r.buffer != nil {
		r.Meter.Add(-r.buffer.Size())
		r.buffer.Close()
		r.buffer = nil
	}
}
