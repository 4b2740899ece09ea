package gpu

import (
	"cmp"
	"errors"
	"time"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
)

func (s *worker) dispatchAll() {
	for batch := s.takeBatch(); batch != nil; batch = s.takeBatch() {
		s.dispatch(batch)
		s.dispatching.Add(-1)
	}
}

func (s *worker) dispatch(items []*item) {
	var batch execute.Batch
	blocks := 0
	for _, it := range items {
		it.joinBatch(&batch)
		blocks += it.size.Blocks
	}
	s.blocks.Add(int64(blocks))
	s.batches.Add(1)
	session, start := items[0].session, time.Now()
	batchErr := blameDevice(parallel.Guard(func() error { return session.Workspace.Run(batch, s.pool.limits) }))
	s.node.Stopwatch.Add(backend.Executing, start)

	errs := make([]error, len(items))
	for i, it := range items {
		errs[i] = cmp.Or(batchErr, it.blockError())
	}
	s.letGo(items...)
	for range items {
		session.Release()
	}
	s.holding.Add(-int64(len(items)))
	if !s.settle(items, errs) {
		s.node.Report(nil)
	}
}

func (it *item) blockError() error {
	for i := range it.units {
		if err := it.units[i].member.Err; err != nil && fault.CodeOf(err) == fault.GPURuntimeError {
			return deviceError{err}
		} else if err != nil {
			return err
		}
	}
	return nil
}

// blameDevice marks an error from the device's side, unless it only says that work does not fit now or at all.
func blameDevice(err error) error {
	if _, exceeded := errors.AsType[*mem.ExceededError](err); err == nil || exceeded || errors.Is(err, mem.ErrBusy) {
		return err
	}
	return deviceError{err}
}

// The ladder after a device's failure: an item is tried in another batch, then alone, and then it fails.
const attempts = 3

func (it *item) runsAlone() bool { return it.failures == attempts-1 }

// settle ends the stay of items that hold nothing, each with its error or nil, and reports whether the device failed.
func (s *worker) settle(items []*item, errs []error) (deviceFailed bool) {
	var cause error
	for _, err := range errs {
		if _, failed := errors.AsType[deviceError](err); failed {
			cause = err
		}
	}
	if cause != nil {
		s.pool.log.Warn("a device failed", "device", s.node.Adapter.Name, "cause", cause)
		s.node.Report(cause)
	}
	parallel.Spans(len(items), tasksAtOnce, func(first, end int) { s.conclude(items[first:end], errs[first:end]) })
	return cause != nil
}

func (s *worker) conclude(items []*item, errs []error) {
	var again []*item
	var samples int64
	for _, it := range items {
		samples += it.samples
	}
	s.load.Add(-samples)
	now := time.Now()
	for i, it := range items {
		_, failed := errors.AsType[deviceError](errs[i])
		switch {
		case errs[i] == nil:
			it.succeed(s.node.Adapter.Name, now)
		case failed && it.failures < attempts-1:
			it.failures, it.failedOn = it.failures+1, s
			again = append(again, it)
		default:
			it.fail(errs[i])
		}
	}
	if len(again) > 0 {
		s.pool.route(again)
	}
}
