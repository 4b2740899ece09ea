package engine

import (
	"context"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/subband-dev/subband/internal/engine/forecast"
)

// Job joins the requests that are items of one job. The Observer is not told of them, since only the job knows
// which results it keeps. On the CPU its large requests take turns: side by side, they would all finish late and at once.
type Job struct{ cores *semaphore.Weighted }

// NewJob has room for twice the cores, so that one request's serial steps overlap another's work.
func NewJob() *Job { return &Job{semaphore.NewWeighted(2 * int64(runtime.GOMAXPROCS(0)))} }

// A request is taken to keep one core busy for each coreTime of its forecast work.
const coreTime = 50 * time.Millisecond

// takeTurn lets a request pass that is small, or that may leave cores idle: one that waits for a network, or for a serial codec.
func (w *Work) takeTurn(ctx context.Context) (release func(), err error) {
	var effort forecast.Effort
	w.addTo(&effort)
	job, all := w.request.Job, int64(runtime.GOMAXPROCS(0))
	cores := min(all*int64(effort.OnCPU())/int64(coreTime), all)
	if job == nil || cores == 0 || w.onHost || w.request.Source.Remote() {
		return func() {}, nil
	}
	if err := job.cores.Acquire(ctx, cores); err != nil {
		return nil, err
	}
	return func() { job.cores.Release(cores) }, nil
}
