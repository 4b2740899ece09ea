package device

import (
	"container/list"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cogentcore/webgpu/wgpu"
)

// After either of these the device is of no more use, and has to be opened again.
var (
	ErrHung = errors.New("the device did not finish in time")
	ErrLost = errors.New("the device was lost")
)

// ErrOutOfMemory reports that the driver refused a buffer.
var ErrOutOfMemory = errors.New("the driver is out of memory")

// Options configures Open.
type Options struct {
	Timeout    time.Duration // for any one wait
	Timestamps bool
	Faults     Faults
}

// Faults lets tests make a real device misbehave. Each function may be nil.
type Faults struct {
	FailAllocation func() bool
	Lose           func() bool              // asked at each submission
	Hang           func() bool              // asked at each wait
	SkipDispatch   func(kernel string) bool // asked at each dispatch
}

func happens(fault func() bool) bool { return fault != nil && fault() }

// Device is an open adapter.
type Device struct {
	Adapter
	options Options

	// mu guards every call into WebGPU: its error scopes are one stack for the whole device.
	mu         sync.Mutex
	handle     *wgpu.Device
	queue      *wgpu.Queue
	broken     error
	buffers    map[*Buffer]struct{}
	kernels    map[string]*Kernel
	transient  list.List // of kernels, least recently used first
	layouts    map[signature]*layout
	bindGroups bindGroups
	clock      *clock
}

// Open opens a logical device on the adapter.
func Open(adapter Adapter, options Options) (*Device, error) {
	descriptor := wgpu.DeviceDescriptor{RequiredLimits: &wgpu.RequiredLimits{Limits: adapter.limits()}}
	if options.Timestamps {
		descriptor.RequiredFeatures = []wgpu.FeatureName{wgpu.FeatureNameTimestampQuery}
	}
	handle, err := adapter.handle.RequestDevice(&descriptor)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", adapter.Name, err)
	}
	return &Device{
		Adapter: adapter, options: options, handle: handle, queue: handle.GetQueue(),
		buffers: map[*Buffer]struct{}{}, kernels: map[string]*Kernel{}, layouts: map[signature]*layout{},
	}, nil
}

// Broken returns ErrHung or ErrLost once either has happened.
func (d *Device) Broken() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.broken
}

// Counters tells what a device holds and has done.
type Counters struct {
	StorageBytes                   int64
	BindGroups                     int
	BindGroupHits, BindGroupMisses int64
}

// Counters returns the present counts.
func (d *Device) Counters() Counters {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := Counters{BindGroups: d.bindGroups.order.Len(), BindGroupHits: d.bindGroups.hits, BindGroupMisses: d.bindGroups.misses}
	for buffer := range d.buffers {
		if buffer.usage == Storage {
			c.StorageBytes += buffer.size
		}
	}
	return c
}

// WaitIdle returns when all submitted work is done and the memory of closed buffers is free.
func (d *Device) WaitIdle() error {
	return d.wait(func(idle bool) bool { return idle })
}

// wait polls until done, which runs under the lock. A blocking poll would hold up other
// goroutines' submissions, and gives up silently after five seconds.
func (d *Device) wait(done func(idle bool) bool) error {
	start, hung := time.Now(), happens(d.options.Faults.Hang)
	if hung { // a timeout short enough to wait out would also cut off honest work
		start = start.Add(-d.options.Timeout)
	}
	for {
		waited := time.Since(start)
		d.mu.Lock()
		finished := d.broken == nil && !hung && done(d.handle.Poll(false, nil))
		if !finished && d.broken == nil && waited > d.options.Timeout {
			d.broken = ErrHung
		}
		err := d.broken
		d.mu.Unlock()
		if finished || err != nil {
			return err
		}
		nap(min(waited/64, time.Millisecond))
	}
}

// Close frees the device and all that it holds. Nothing of it may be in use, mapped bytes included.
// It blocks for as long as the device is truly hung.
func (d *Device) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for !d.handle.Poll(true, nil) { //nolint:revive // a blocking poll gives up after five seconds
	}
	d.broken = ErrLost
	for buffer := range d.buffers {
		buffer.release()
	}
	for _, kernel := range d.kernels {
		kernel.pipeline.Release()
	}
	for _, l := range d.layouts {
		l.release()
	}
	d.clock.release()
	d.queue.Release()
	d.handle.Release()
}
