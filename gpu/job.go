package gpu

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/fault"
)

// call is one Run or Scan.
type call struct {
	pool    *Pool
	ctx     context.Context
	queued  time.Time
	pending sync.WaitGroup // counts items

	mu    sync.Mutex      // for routing
	homes map[key]*worker // so that a file named twice is prepared once
}

func (p *Pool) newCall(ctx context.Context) *call {
	return &call{pool: p, ctx: ctx, queued: time.Now(), homes: map[key]*worker{}}
}

// start queues items. Those of a cancelled call are dropped as they come up.
func (c *call) start(items []*item) {
	c.pending.Add(len(items))
	c.pool.route(items)
}

// job gathers the outcomes of the items of a task or a scan.
type job struct {
	*call

	mu       sync.Mutex
	result   backend.Result
	devices  []string
	err      error
	errIndex int

	taken, prepared, finished time.Time // the first item's, the last's and the last's
}

func (c *call) newJob() *job { return &job{call: c} }

// worthCutting reports whether the job failed for want of room, and parts of this size may still be had.
func (j *job) worthCutting(partSamples, samples int64) bool {
	if j.err == nil {
		return false
	}
	_, exceeded := errors.AsType[*mem.ExceededError](j.err)
	return exceeded && partSamples >= smallestPart && samples/partSamples <= mostParts
}

// obsolete returns an error if the item's outcome can no longer matter. A part before a failed one
// still runs, so that a file with several faults always reports the same.
func (it *item) obsolete(now time.Time) error {
	j := it.job
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.taken.IsZero() {
		j.taken = now
	}
	if j.err != nil && j.errIndex < it.index {
		return j.err
	}
	return j.ctx.Err()
}

func (it *item) fail(err error) {
	j := it.job
	defer j.pending.Done()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil || it.index < j.errIndex {
		j.err, j.errIndex = err, it.index
	}
}

func (it *item) succeed(deviceName string, now time.Time) {
	j := it.job
	defer j.pending.Done()
	j.mu.Lock()
	defer j.mu.Unlock()
	for i := range it.units {
		member := &it.units[i].member
		for k, moments := range member.Moments {
			j.result.Moments[member.Layout.Unit.Outputs[k].Band].Merge(moments)
		}
		j.result.Warnings = fault.AddWarnings(j.result.Warnings, member.Layout.Unit.Warnings...)
	}
	if it.window != nil {
		j.gather(it.window)
	}
	it.units = nil // a long job would otherwise hold every plan
	j.result.Cache = max(j.result.Cache, it.served)
	if !slices.Contains(j.devices, deviceName) {
		j.devices = append(j.devices, deviceName)
	}
	if it.readyAt.After(j.prepared) {
		j.prepared = it.readyAt
	}
	if now.After(j.finished) {
		j.finished = now
	}
}

func (j *job) outcome() backend.Result {
	if j.err != nil {
		return backend.Result{Err: explain(j.err)}
	}
	outcome := j.result
	slices.Sort(j.devices)
	outcome.Device = cmp.Or(strings.Join(j.devices, ", "), j.pool.workers()[0].node.Adapter.Name)
	if !j.taken.IsZero() {
		outcome.Queue, outcome.Prepare, outcome.Execute = j.taken.Sub(j.queued), j.prepared.Sub(j.taken), j.finished.Sub(j.prepared)
	}
	return outcome
}

// deviceError is a failure that says nothing about the file, so that another attempt may succeed.
type deviceError struct{ error }

func (e deviceError) Unwrap() error { return e.error }

// explain gives a device's or a budget's error its code and a way out.
func explain(err error) error {
	_, exceeded := errors.AsType[*mem.ExceededError](err)
	_, failed := errors.AsType[deviceError](err)
	switch {
	case fault.CodeOf(err) != "":
		return err
	case errors.Is(err, logical.ErrClosed):
		return fault.New(fault.Unavailable, "%v; try again", err)
	case exceeded:
		return fault.WithRemedy(fault.New(fault.GPUVRAMExceeded,
			"the smallest piece of this work does not fit the device's budget: %v; raise the budget, or use backend=auto", err), fault.DeviceMemory)
	case errors.Is(err, device.ErrOutOfMemory):
		return fault.WithRemedy(fault.New(fault.GPUVRAMExceeded,
			"%v; lower the device's budget to what is free on the GPU, or use backend=auto", err), fault.DeviceMemory)
	case failed:
		return fault.New(fault.GPURuntimeError, "the GPU failed: %v; try again, or use backend=auto", err)
	}
	return err
}
