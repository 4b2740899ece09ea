package device

import (
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cogentcore/webgpu/wgpu"
)

// After either of these, or ErrAborted, the device is of no more use, and has to be opened again.
var (
	ErrHung = errors.New("the device did not finish in time")
	ErrLost = errors.New("the device was lost")
)

// ErrOutOfMemory reports that the driver refused a buffer.
var ErrOutOfMemory = errors.New("the driver is out of memory")

// Options configures Open.
type Options struct {
	Timeout        time.Duration // for any one wait
	SubmissionTime time.Duration // that a submission should keep to; by default 200 ms
	Timestamps     bool          // for KernelTimes
	Faults         Faults
}

// Faults lets tests make a real device misbehave. Each function may be nil.
type Faults struct {
	FailAllocation func() bool
	Lose           func() bool              // asked at each submission
	Abort          func() bool              // the same; the submission then ends without having run
	Hang           func() bool              // asked at each wait
	SkipDispatch   func(kernel string) bool // asked at each dispatch
}

func happens(fault func() bool) bool { return fault != nil && fault() }

// Device is an open adapter.
type Device struct {
	Adapter
	options         Options
	releaseInstance func()

	// mu guards every call into WebGPU: its error scopes are one stack for the whole device.
	mu         sync.Mutex
	handle     *wgpu.Device
	queue      *wgpu.Queue
	buffers    map[*Buffer]struct{}
	kernels    map[string]*Kernel
	transient  list.List // of kernels, least recently used first
	layouts    map[signature]*layout
	bindGroups bindGroups
	receipts   receipts

	// These are read without the lock.
	broken                    atomic.Pointer[error]
	storageBytes, kernelCount atomic.Int64
	clock                     *clock
}

// opening is held while a device and its instance are made or freed, so that no driver has to do both at once.
var opening sync.Mutex

// Open opens a logical device on the adapter.
func Open(adapter Adapter, options Options) (*Device, error) {
	d := &Device{
		Adapter: adapter, options: options,
		buffers: map[*Buffer]struct{}{}, kernels: map[string]*Kernel{}, layouts: map[signature]*layout{},
	}
	if err := d.request(); err != nil {
		return nil, fmt.Errorf("opening %s: %w", adapter.Name, err)
	}
	if options.Timestamps {
		if err := d.startClock(); err != nil {
			d.Close()
			return nil, fmt.Errorf("opening %s: %w", adapter.Name, err)
		}
	}
	return d, nil
}

func (d *Device) request() error {
	descriptor := wgpu.DeviceDescriptor{RequiredLimits: &wgpu.RequiredLimits{Limits: d.limits()}}
	if d.options.Timestamps {
		descriptor.RequiredFeatures = []wgpu.FeatureName{wgpu.FeatureNameTimestampQuery}
	}
	opening.Lock()
	defer opening.Unlock()
	adapter, release, err := d.inUnusedInstance()
	if err != nil {
		return err
	}
	if d.handle, err = adapter.RequestDevice(&descriptor); err != nil {
		release()
		return err
	}
	d.queue, d.releaseInstance = d.handle.GetQueue(), release
	return nil
}

// Broken returns ErrHung, ErrLost or ErrAborted once one has happened. It does not wait for the device.
func (d *Device) Broken() error {
	if err := d.broken.Load(); err != nil {
		return *err
	}
	return nil
}

// fail keeps the first cause.
func (d *Device) fail(cause error) { d.broken.CompareAndSwap(nil, &cause) }

// SubmissionTime is how long one submission should run at most, to stay well within drivers' watchdogs.
func (d *Device) SubmissionTime() time.Duration {
	return cmp.Or(d.options.SubmissionTime, 200*time.Millisecond)
}

// Counters tells what a device holds and has done.
type Counters struct {
	StorageBytes                   int64
	Kernels, BindGroups            int
	BindGroupHits, BindGroupMisses int64
}

// Counters returns the present counts. It does not wait for the device.
func (d *Device) Counters() Counters {
	groups := &d.bindGroups
	return Counters{
		StorageBytes: d.storageBytes.Load(), Kernels: int(d.kernelCount.Load()),
		BindGroups: int(groups.held.Load()), BindGroupHits: groups.hits.Load(), BindGroupMisses: groups.misses.Load(),
	}
}

// WaitIdle returns when all submitted work is done and the memory of closed buffers is free.
func (d *Device) WaitIdle() error {
	return d.wait(func(idle bool) bool { return idle })
}

// wait polls until done, which runs under the lock. It never makes a blocking poll, which would hold up other
// goroutines' submissions. After five seconds that also takes the work as done, and frees what a running kernel uses.
func (d *Device) wait(done func(idle bool) bool) error {
	if happens(d.options.Faults.Hang) {
		d.fail(ErrHung)
	}
	for start := time.Now(); d.Broken() == nil; {
		waited := time.Since(start)
		d.mu.Lock()
		finished := d.Broken() == nil && done(d.poll())
		d.mu.Unlock()
		if finished {
			break
		}
		if waited > d.options.Timeout {
			d.fail(ErrHung)
		}
		nap(min(waited/64, time.Millisecond))
	}
	return d.Broken()
}

// Close frees the device and all that it holds. Nothing of it may be in use, mapped bytes included.
// It waits for the submitted work, so on a device that stays hung it never returns.
func (d *Device) Close() {
	d.fail(ErrLost)
	d.mu.Lock()
	defer d.mu.Unlock()
	for start := time.Now(); !d.handle.Poll(false, nil); {
		time.Sleep(min(time.Since(start)/64, time.Second))
	}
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
	opening.Lock()
	defer opening.Unlock()
	d.queue.Release()
	d.handle.Release()
	d.releaseInstance()
}
