package device

import (
	"fmt"

	"github.com/cogentcore/webgpu/wgpu"
)

// Usage tells where a buffer lives and what it is for.
type Usage uint8

// Storage is on the device, for kernels. The other two are host memory that commands copy from and to.
const (
	Storage Usage = iota
	Upload
	Download
	private // this package's own few kilobytes on the device
)

var usageFlags = [...]wgpu.BufferUsage{
	Storage:  wgpu.BufferUsageStorage | wgpu.BufferUsageUniform | wgpu.BufferUsageCopySrc | wgpu.BufferUsageCopyDst,
	Upload:   wgpu.BufferUsageMapWrite | wgpu.BufferUsageCopySrc,
	Download: wgpu.BufferUsageMapRead | wgpu.BufferUsageCopyDst,
}

// Buffer is a run of bytes, zero at first. One goroutine at a time may map it.
type Buffer struct {
	device *Device
	handle *wgpu.Buffer // nil once closed
	usage  Usage
	size   int64
	status mapStatus
	mapped []byte

	lastUse int64 // the number of submissions up to the last that copied from or to it
}

// NewBuffer makes a buffer of size bytes, a positive multiple of 4 within MaxBinding.
func (d *Device) NewBuffer(usage Usage, size int64) (*Buffer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if happens(d.options.Faults.FailAllocation) {
		return nil, fmt.Errorf("making a buffer of %d bytes: %w", size, ErrOutOfMemory)
	}
	return d.newBuffer(usage, usageFlags[usage], size)
}

func (d *Device) newBuffer(usage Usage, flags wgpu.BufferUsage, size int64) (*Buffer, error) {
	if err := d.Broken(); err != nil {
		return nil, err
	}
	var handle *wgpu.Buffer
	var err error
	if ranOutOfMemory(d.handle, func() {
		handle, err = d.handle.CreateBuffer(&wgpu.BufferDescriptor{Usage: flags, Size: uint64(size)})
	}) {
		if handle != nil {
			handle.Release()
		}
		err = ErrOutOfMemory
	}
	if err != nil {
		return nil, fmt.Errorf("making a buffer of %d bytes: %w", size, err)
	}
	buffer := &Buffer{device: d, handle: handle, usage: usage, size: size, status: newMapStatus()}
	d.buffers[buffer] = struct{}{}
	if usage == Storage {
		d.storageBytes.Add(size)
	}
	return buffer, nil
}

// Size is the buffer's length in bytes.
func (b *Buffer) Size() int64 { return b.size }

// Map waits for the submitted commands that use an Upload or Download buffer, and returns its bytes.
// They are valid until the next submission that uses it. It fails if those or any earlier commands did not run.
func (b *Buffer) Map() ([]byte, error) {
	d := b.device
	d.mu.Lock()
	if err := d.Broken(); err != nil || b.mapped != nil {
		defer d.mu.Unlock()
		return b.mapped, err
	}
	mode := wgpu.MapModeWrite
	if b.usage == Download {
		mode = wgpu.MapModeRead
	}
	b.status.request(b.handle, mode, b.size)
	d.mu.Unlock()

	err := d.wait(func(bool) bool {
		switch {
		case b.status.pending() || d.receipts.checked < b.lastUse:
			return false
		case b.status.succeeded():
			b.mapped = b.handle.GetMappedRange(0, uint(b.size))
		default:
			d.fail(ErrLost)
		}
		return true
	})
	return b.mapped, err
}

func (b *Buffer) unmap() error {
	if b.mapped == nil {
		return nil
	}
	b.mapped = nil
	return b.handle.Unmap()
}

// Close frees the buffer, after the submitted commands that use it, and the bind groups that hold it.
func (b *Buffer) Close() {
	b.device.mu.Lock()
	defer b.device.mu.Unlock()
	b.release()
}

func (b *Buffer) release() {
	if b.handle == nil {
		return
	}
	b.device.bindGroups.forget(b)
	delete(b.device.buffers, b)
	if b.usage == Storage {
		b.device.storageBytes.Add(-b.size)
	}
	b.handle.Destroy()
	b.handle.Release()
	b.status.free()
	b.handle, b.mapped = nil, nil
}
