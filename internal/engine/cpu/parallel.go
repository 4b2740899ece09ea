package cpu

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// onCore waits for a core, and runs work on it.
func (l *lane) onCore(ctx context.Context, work func() error) error {
	if err := l.cores.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.cores.Release(1)
	return work()
}

// inParallel runs jobs 0 to count-1 on at most so many goroutines, the caller's among them.
func inParallel(ctx context.Context, count, goroutines int, job func(int) error) error {
	q := &queue{ctx: ctx, count: count, job: job}
	for range min(count, goroutines) - 1 {
		q.helpers.Go(q.drain)
	}
	return q.finish()
}

// onFreeCores runs jobs 0 to count-1 on the core that the caller holds, and on those that are or
// become free. A core that someone waits for is not free.
func (l *lane) onFreeCores(ctx context.Context, count int, job func(int) error) error {
	q := &queue{ctx: ctx, count: count, job: job, spare: l.cores}
	return q.finish()
}

// queue starts its jobs in order, and none after one has failed. Every job before a failed one
// thus runs to its end, and the error with the lowest index does not depend on timing.
type queue struct {
	ctx   context.Context
	count int
	job   func(int) error
	spare *semaphore.Weighted // the cores to recruit from, or nil

	next    atomic.Int64
	helpers sync.WaitGroup

	mutex    sync.Mutex
	err      error
	errIndex int
}

func (q *queue) finish() error {
	q.drain()
	q.helpers.Wait()
	return q.err
}

func (q *queue) drain() {
	for {
		i := int(q.next.Add(1) - 1)
		if i >= q.count {
			return
		}
		if q.spare != nil && i+1 < q.count && q.spare.TryAcquire(1) {
			q.helpers.Go(func() {
				defer q.spare.Release(1)
				q.drain()
			})
		}
		if err := q.try(i); err != nil {
			q.fail(i, err)
		}
	}
}

func (q *queue) try(i int) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in the CPU decoder, please report it: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := q.ctx.Err(); err != nil {
		return err
	}
	return q.job(i)
}

func (q *queue) fail(i int, err error) {
	q.next.Store(int64(q.count))
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.err == nil || i < q.errIndex {
		q.err, q.errIndex = err, i
	}
}
