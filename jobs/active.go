package jobs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/store"
)

var errFinal = errors.New("the job has ended")

// An activeJob is what the chunks of one job share while they run on this node.
type activeJob struct {
	store.Job
	inEngine *engine.Job
	progress progress

	// running ends with the job, so that cancelling it stops the engine. Queries that would be cut off just then
	// use lasting, since ending a query through its context costs its connection.
	lasting, running context.Context
	abort            context.CancelFunc // ends both
	end              context.CancelCauseFunc

	chunks   int // guarded by activeJobs.mu
	starting sync.Mutex
	helpers  sync.WaitGroup
}

type activeJobs struct {
	mu   sync.Mutex
	byID map[string]*activeJob
}

// join starts a job, unless another of its chunks has. leave must follow, even after an error.
func (r *Runner) join(ctx context.Context, id string) (job *activeJob, leave func(), err error) {
	job = r.active.add(ctx, id)
	detach := context.AfterFunc(ctx, job.abort) // The node is stopping.
	leave = func() {
		defer detach()
		if r.active.remove(id) {
			job.end(nil)
			job.helpers.Wait()
			job.abort()
		}
	}
	job.starting.Lock()
	defer job.starting.Unlock()
	if job.ID != "" {
		return job, leave, nil
	}
	started, err := r.store.StartJob(ctx, id)
	if err == nil {
		job.Job = started
		job.helpers.Go(func() { r.watchForEnd(job) })
		job.helpers.Go(func() { r.recordProgress(job) })
	}
	return job, leave, err
}

func (a *activeJobs) add(ctx context.Context, id string) *activeJob {
	a.mu.Lock()
	defer a.mu.Unlock()
	job := a.byID[id]
	if job == nil {
		job = &activeJob{inEngine: engine.NewJob()}
		job.lasting, job.abort = context.WithCancel(context.WithoutCancel(ctx))
		job.running, job.end = context.WithCancelCause(job.lasting)
		a.byID[id] = job
	}
	job.chunks++
	return job
}

func (a *activeJobs) remove(id string) (last bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	job := a.byID[id]
	if job.chunks--; job.chunks == 0 {
		delete(a.byID, id)
	}
	return job.chunks == 0
}

// watchForEnd outlasts an outage, during which the job may be cancelled elsewhere.
func (r *Runner) watchForEnd(job *activeJob) {
	for {
		now, err := r.Wait(job.lasting, job.ID, job.running.Done())
		if err == nil && now.Finished != nil || fault.CodeOf(err) == fault.NotFound {
			job.end(errFinal)
		}
		select {
		case <-job.running.Done():
			return
		case <-time.After(pollInterval):
		}
	}
}
