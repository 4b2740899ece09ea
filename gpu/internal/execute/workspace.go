// Package execute runs batches of prepared units on one device.
package execute

import (
	"sync"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/pack"
)

// Workspace is the device memory that batches run in. One set serves them all, because a device runs
// its submissions in order and a batch's last one copies its results out. It is safe for concurrent use.
type Workspace struct {
	device *device.Device
	shares mem.Shares
	pacer  *pacer

	// OnDevice counts the workspace's buffers, and OnHost the staging buffers.
	OnDevice, OnHost mem.Meter

	submitting             sync.Mutex // held from choosing the buffers until all of the batch is queued
	arena, tables, results mem.Reused
	lookup                 *device.Buffer

	runners   idle[runner]
	uploaders idle[mem.Reused]
	transfers idle[transfer]
}

// NewWorkspace returns a workspace that has no buffer yet. Closing the device frees them.
func NewWorkspace(d *device.Device, shares mem.Shares) *Workspace {
	w := &Workspace{device: d, shares: shares, pacer: newPacer(d.SubmissionTime(), shares.Budget)}
	w.arena = w.reused(device.Storage, shares.Arena, "coefficients and samples")
	w.tables = w.reused(device.Storage, shares.Tables, "the list of blocks")
	w.results = w.reused(device.Storage, shares.Tables, "block statuses")
	return w
}

func (w *Workspace) reused(usage device.Usage, limit int64, what string) mem.Reused {
	meter := &w.OnHost
	if usage == device.Storage {
		meter = &w.OnDevice
	}
	return mem.Reused{Device: w.device, Usage: usage, Limit: limit, What: what, Meter: meter}
}

func (w *Workspace) newUploader() mem.Reused {
	return w.reused(device.Upload, w.shares.Slab, "an upload")
}

// Upload lends fill a mapped staging buffer of at least size bytes, at most a slab, and queues the
// copies out of it that fill lists. It does not wait for them.
func (w *Workspace) Upload(size int64, fill func(data []byte, staging device.Range, copies *device.Commands)) error {
	staging := w.uploaders.take(w.newUploader)
	defer w.uploaders.give(staging)
	buffer, data, err := staging.Mapped(size)
	if err != nil {
		return err
	}
	var copies device.Commands
	fill(data, buffer.Whole(), &copies)
	return w.device.Submit(&copies)
}

// lookupBuffer uploads the tables at their first use. The caller holds w.submitting.
func (w *Workspace) lookupBuffer() (*device.Buffer, error) {
	if w.lookup != nil {
		return w.lookup, nil
	}
	tables := pack.View[byte](lookupTables())
	buffer, err := w.device.NewBuffer(device.Storage, int64(len(tables)))
	if err != nil {
		return nil, err
	}
	err = w.Upload(buffer.Size(), func(data []byte, staging device.Range, copies *device.Commands) {
		copy(data, tables)
		copies.Copy(buffer.Whole(), staging.Slice(0, buffer.Size()))
	})
	if err != nil {
		buffer.Close()
		return nil, err
	}
	w.lookup = buffer
	w.OnDevice.Add(buffer.Size())
	return buffer, nil
}

// idle keeps values between uses. The one that has been idle longest goes first, as the device is
// most likely done with its buffers.
type idle[T any] struct {
	mu     sync.Mutex
	values []*T
}

func (p *idle[T]) take(create func() T) *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.values) == 0 {
		return new(create())
	}
	value := p.values[0]
	p.values = p.values[1:]
	return value
}

func (p *idle[T]) give(value *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.values = append(p.values, value)
}
