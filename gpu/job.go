package gpu

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/node"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/plan"
	"github.com/subband-dev/subband/internal/stats"
	"github.com/subband-dev/subband/internal/work"
)

// job gathers the outcomes of a task's parts.
type job struct {
	*work.Task
	ctx     context.Context
	pending *sync.WaitGroup // counts items

	mu       sync.Mutex
	result   work.Outcome
	devices  []string
	err      error
	errIndex int

	queued, taken, prepared, finished time.Time // the first part's, the first's, the last's and the last's
}

// key identifies a prepared execution.
type key struct {
	id, selection string
	part          plan.Part
	limits        pack.Limits
}

// item is one part of a job on its way through a station.
type item struct {
	job   *job
	index int
	key   key

	failures int // that were a device's
	failedOn *station

	// While it is prepared, it holds a lease and its share of the session.
	lease   cache.Lease[key, *prepared]
	served  cache.Outcome
	session *node.Session
	member  execute.Member
	readyAt time.Time
}

// runJobs cuts the tasks into parts, and waits for them all. A cancelled job's parts are dropped as they come up.
func (p *Pool) runJobs(ctx context.Context, tasks []work.Task, partSamples int64) []*job {
	var pending sync.WaitGroup
	jobs, items, now := make([]*job, len(tasks)), make([]*item, 0, len(tasks)), time.Now()
	for i := range tasks {
		j := &job{Task: &tasks[i], ctx: ctx, pending: &pending, queued: now}
		if j.Pixels == nil {
			j.result.Moments = make([]stats.Moments, len(j.Selection.Bands))
		}
		for index, part := range j.Selection.Parts(partSamples) {
			items = append(items, &item{job: j, index: index, key: key{j.ID, j.Selection.Key, part, p.limits}})
		}
		if len(items) == 0 || items[len(items)-1].job != j {
			j.devices = []string{p.stations()[0].node.Adapter.Name} // nothing to decode
		}
		jobs[i] = j
	}
	pending.Add(len(items))
	p.route(items)
	pending.Wait()
	return jobs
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
	j, unit := it.job, it.member.Layout.Unit
	defer j.pending.Done()
	j.mu.Lock()
	defer j.mu.Unlock()
	for i, moments := range it.member.Moments {
		j.result.Moments[unit.Outputs[i].Band].Merge(moments)
	}
	j.result.Warnings = fault.AddWarnings(j.result.Warnings, unit.Warnings...)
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

func (j *job) outcome() work.Outcome {
	if j.err != nil {
		return work.Outcome{Err: explain(j.err)}
	}
	outcome := j.result
	slices.Sort(j.devices)
	outcome.Device = strings.Join(j.devices, ", ")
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
	case errors.Is(err, node.ErrClosed):
		return fault.New(fault.Unavailable, "%v; try again", err)
	case exceeded:
		return fault.New(fault.GPUVRAMExceeded,
			"the smallest piece of this work does not fit the device's budget: %v; raise --device-memory, or use backend=auto", err)
	case errors.Is(err, device.ErrOutOfMemory):
		return fault.New(fault.GPUVRAMExceeded, "%v; lower --device-memory to what is free on the GPU, or use backend=auto", err)
	case failed:
		return fault.New(fault.GPURuntimeError, "the GPU failed: %v; try again, or use backend=auto", err)
	}
	return err
}
