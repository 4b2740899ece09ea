package gpu

import (
	"cmp"
	"errors"
	"time"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/reduce"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/parallel"
)

func (w *worker) dispatchAll() {
	for batch := w.takeBatch(); batch != nil; batch = w.takeBatch() {
		w.dispatch(batch)
		w.dispatching.Add(-1)
	}
}

func (w *worker) dispatch(subtasks []*subtask) {
	session, start := subtasks[0].session, time.Now()
	w.batches.Add(1)
	batchErr := asDeviceError(parallel.Guard(func() error { return w.run(session, subtasks) }))
	w.device.Stopwatch.Add(backend.Executing, start)

	errs := make([]error, len(subtasks))
	for i := 0; i < len(subtasks) && batchErr == nil; i++ {
		// Sections may share their bins, so if one has to be retried, all have.
		errs[i] = subtasks[i].blockError()
		if _, failed := errors.AsType[deviceError](errs[i]); failed {
			batchErr = errs[i]
		}
	}
	for i, sub := range subtasks {
		errs[i] = cmp.Or(batchErr, errs[i])
		if errs[i] == nil && sub.section != nil {
			sub.section.keep()
		}
	}
	w.release(subtasks...)
	for range subtasks {
		session.Release()
	}
	w.inFlight.Add(-int64(len(subtasks)))
	if !w.finish(subtasks, errs) {
		w.device.Report(nil)
	}
}

func (w *worker) run(session *logical.Session, subtasks []*subtask) error {
	var batch execute.Batch
	var floats []reduce.Piece
	blocks := 0
	for _, sub := range subtasks {
		for i := range sub.units {
			batch.Members = append(batch.Members, &sub.units[i].member)
		}
		if sub.section != nil {
			batch.Scans = append(batch.Scans, &sub.section.Scan)
		}
		if sub.floats != nil {
			floats = sub.floats.appendPieces(floats)
		}
		blocks += sub.size.Blocks
	}
	w.blocks.Add(int64(blocks))
	if err := session.Workspace.Run(batch, w.pool.limits); err != nil || len(floats) == 0 {
		return err
	}
	return reduce.Run(session.Device, session.Workspace, floats)
}

func (sub *subtask) blockError() error {
	for i := range sub.units {
		switch u := &sub.units[i]; {
		case u.member.Failure == nil:
		case u.member.Failure.Status.Damaged():
			return &damagedBlock{u.member.Failure, u.task, u.key.part}
		default:
			return deviceError{u.member.Failure}
		}
	}
	return nil
}

// asDeviceError marks an error from the device's side, unless it only says that work does not fit now or at all.
func asDeviceError(err error) error {
	if _, exceeded := errors.AsType[*mem.ExceededError](err); err == nil || exceeded || errors.Is(err, mem.ErrBusy) {
		return err
	}
	return deviceError{err}
}

// After a device's failure a subtask is retried in another batch, then alone, and then it fails.
const attempts = 3

func (sub *subtask) runsAlone() bool { return sub.failures == attempts-1 }

// finish takes subtasks that have been released, each with its error or nil, and reports whether the device failed.
func (w *worker) finish(subtasks []*subtask, errs []error) (deviceFailed bool) {
	var cause error
	for _, err := range errs {
		if _, failed := errors.AsType[deviceError](err); failed {
			cause = err
		}
	}
	if cause != nil {
		w.pool.log.Warn("a device failed", "device", w.device.Adapter.Name, "cause", cause)
		w.device.Report(cause)
	}
	parallel.Spans(len(subtasks), tasksAtOnce, func(first, end int) { w.retryOrEnd(subtasks[first:end], errs[first:end]) })
	return cause != nil
}

func (w *worker) retryOrEnd(subtasks []*subtask, errs []error) {
	var again []*subtask
	var samples int64
	for _, sub := range subtasks {
		samples += sub.samples
	}
	w.load.Add(-samples)
	now := time.Now()
	for i, sub := range subtasks {
		_, failed := errors.AsType[deviceError](errs[i])
		switch {
		case errs[i] == nil:
			sub.succeed(w.device.Adapter.Name, now)
		case failed && sub.failures < attempts-1:
			sub.failures, sub.failedOn = sub.failures+1, w
			again = append(again, sub)
		default:
			sub.fail(errs[i])
		}
	}
	if len(again) > 0 {
		w.pool.route(again)
	}
}
