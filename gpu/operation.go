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
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/reduce"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
)

// call is a list of operations that were queued together.
type call struct {
	pool    *Pool
	ctx     context.Context
	queued  time.Time
	pending sync.WaitGroup // counts subtasks

	mu     sync.Mutex      // for routing
	routed map[key]*worker // so that a file named twice is prepared once
}

// A core takes this many tasks at a time, so that the first run while the last are being cut.
const tasksAtOnce = 128

// run makes count operations, whose subtasks cut appends, and waits for them.
// The subtasks of a cancelled call are dropped as they come up.
func (p *Pool) run(ctx context.Context, count int, cut func(subtasks []*subtask, op *operation, i int) []*subtask) []*operation {
	c, ops := &call{pool: p, ctx: ctx, queued: time.Now(), routed: map[key]*worker{}}, make([]*operation, count)
	parallel.Spans(count, tasksAtOnce, func(first, end int) {
		subtasks := make([]*subtask, 0, end-first)
		for i := first; i < end; i++ {
			ops[i] = &operation{call: c}
			subtasks = cut(subtasks, ops[i], i)
		}
		c.pending.Add(len(subtasks))
		p.route(subtasks)
	})
	c.pending.Wait()
	return ops
}

// operation is a task or a scan under way. It gathers the results of its subtasks.
type operation struct {
	*call
	partials *[]reduce.Partial // of a scan that takes the one-pass float kernel

	mu       sync.Mutex
	result   backend.Result
	devices  []string
	err      error
	errIndex int

	taken, prepared, finished time.Time // when the first subtask was taken, and the last prepared and finished
}

// splitUntilItFits repeats an operation that failed for want of room, in ever smaller parts, and returns the last.
func (op *operation) splitUntilItFits(partSamples int64, whole *plan.Selection, again func(partSamples int64) *operation) *operation {
	for {
		_, exceeded := errors.AsType[*mem.ExceededError](op.err)
		partSamples /= 4
		if !exceeded || partSamples < smallestPart || whole.Samples()/partSamples > mostParts {
			return op
		}
		op = again(partSamples)
	}
}

// skipReason returns an error if the subtask's result can no longer matter. A part before a failed one
// still runs, so that a file with several faults always reports the same.
func (sub *subtask) skipReason(now time.Time) error {
	op := sub.op
	op.mu.Lock()
	defer op.mu.Unlock()
	if op.taken.IsZero() {
		op.taken = now
	}
	if op.err != nil && op.errIndex < sub.index {
		return op.err
	}
	return op.ctx.Err()
}

func (sub *subtask) fail(err error) {
	op := sub.op
	defer op.pending.Done()
	op.mu.Lock()
	defer op.mu.Unlock()
	if op.err == nil || sub.index < op.errIndex {
		op.err, op.errIndex = err, sub.index
	}
}

func (sub *subtask) succeed(deviceName string, now time.Time) {
	op := sub.op
	defer op.pending.Done()
	op.mu.Lock()
	defer op.mu.Unlock()
	for i := range sub.units {
		member := &sub.units[i].member
		for k, moments := range member.Moments {
			op.result.Moments[member.Layout.Outputs[k].Band].Merge(moments)
		}
		op.result.Warnings = fault.AddWarnings(op.result.Warnings, member.Layout.Warnings...)
	}
	if sub.section != nil {
		op.gather(sub.section)
		op.result.Warnings = fault.AddWarnings(op.result.Warnings, sub.section.warnings...)
	}
	sub.units = nil // a long operation would otherwise hold every plan
	op.result.Cache = max(op.result.Cache, sub.served)
	if !slices.Contains(op.devices, deviceName) {
		op.devices = append(op.devices, deviceName)
	}
	if sub.readyAt.After(op.prepared) {
		op.prepared = sub.readyAt
	}
	if now.After(op.finished) {
		op.finished = now
	}
}

func (op *operation) finalResult() backend.Result {
	if damage, ok := errors.AsType[*damagedBlock](op.err); ok {
		return backend.Result{Err: parallel.Guard(damage.locate)}
	}
	if op.err != nil {
		return backend.Result{Err: withCode(op.err)}
	}
	result := op.result
	slices.Sort(op.devices)
	result.Device = cmp.Or(strings.Join(op.devices, ", "), op.pool.workers()[0].device.Adapter.Name)
	if !op.taken.IsZero() {
		result.Queue, result.Prepare, result.Execute = op.taken.Sub(op.queued), op.prepared.Sub(op.taken), op.finished.Sub(op.prepared)
	}
	return result
}

// damagedBlock is a failure that the file is to blame for.
type damagedBlock struct {
	*execute.BlockFailure
	task *backend.Task
	part plan.Part
}

// locate tells where in the file the block lies. A prepared execution does not keep that, so the part is planned again.
func (d *damagedBlock) locate() error {
	unit, err := d.task.Selection.Plan(d.task.Source, d.part)
	if err != nil {
		return err
	}
	return unit.BlockError(d.Block, d.Status)
}

// deviceError is a failure that says nothing about the file, so that another attempt may succeed.
type deviceError struct{ error }

func (e deviceError) Unwrap() error { return e.error }

// withCode gives a device's or a budget's error its code and a way out.
func withCode(err error) error {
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
