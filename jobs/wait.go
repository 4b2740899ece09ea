package jobs

import (
	"context"
	"sync"
	"time"

	"github.com/subband-dev/subband/store"
)

// Wait returns a job once it is final, or as it stands when giveUp is closed.
func (r *Runner) Wait(ctx context.Context, id string, giveUp <-chan struct{}) (store.Job, error) {
	changed := r.waiters.add(id)
	defer r.waiters.remove(id, changed)
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		job, err := r.store.Job(ctx, id)
		if err != nil || job.Settled() {
			return job, err
		}
		select {
		case <-changed:
		case <-poll.C:
		case <-giveUp:
			return job, nil
		case <-ctx.Done():
			return job, ctx.Err()
		}
	}
}

// waiters passes on this node's own changes to a job without the delay of polling.
type waiters struct {
	mu    sync.Mutex
	byJob map[string]map[chan struct{}]bool
}

func (w *waiters) add(job string) chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byJob == nil {
		w.byJob = map[string]map[chan struct{}]bool{}
	}
	if w.byJob[job] == nil {
		w.byJob[job] = map[chan struct{}]bool{}
	}
	changed := make(chan struct{}, 1)
	w.byJob[job][changed] = true
	return changed
}

func (w *waiters) remove(job string, changed chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.byJob[job], changed); len(w.byJob[job]) == 0 {
		delete(w.byJob, job)
	}
}

func (w *waiters) wake(job string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for changed := range w.byJob[job] {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}
