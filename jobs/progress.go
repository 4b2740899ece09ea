package jobs

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/store"
)

// progressInterval is the longest that a finished item waits for the rest of its batch. It divides
// the history's tick, so that each tick has as many commits as the next.
const progressInterval = 500 * time.Millisecond

// A finishedItem is an outcome on its way to the store.
type finishedItem struct {
	outcome store.Outcome
	usage   engine.Usage
	commit  func() error // of the group that has taken it; runs once, and later calls wait for that
}

// progress holds the items that have finished since the last interval. Each is recorded by whichever
// comes first: the end of the interval, with those of all the job's chunks, or the end of its batch.
type progress struct {
	mu       sync.Mutex // guards the items' commit too
	finished []*finishedItem
}

func (p *progress) add(item *finishedItem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.finished = append(p.finished, item)
}

func (p *progress) drain() (items []*finishedItem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	items, p.finished = p.finished, nil
	return items
}

func (r *Runner) recordProgress(job *activeJob) {
	for {
		select {
		case <-job.running.Done():
			return
		case <-time.After(time.Until(time.Now().Truncate(progressInterval).Add(progressInterval))):
			_ = r.commitOf(job, job.progress.drain())() // The items' batches get the error.
		}
	}
}

// record commits those of the items that no group has taken, and waits for the others.
func (r *Runner) record(job *activeJob, items []*finishedItem) error {
	err := r.commitOf(job, items)()
	for _, item := range items {
		err = cmp.Or(err, item.commit())
	}
	return err
}

// commitOf makes a group of the items that have none.
func (r *Runner) commitOf(job *activeJob, items []*finishedItem) func() error {
	job.progress.mu.Lock()
	defer job.progress.mu.Unlock()
	group := slices.DeleteFunc(slices.Clone(items), func(item *finishedItem) bool { return item.commit != nil })
	commit := sync.OnceValue(func() error { return parallel.Guard(func() error { return r.commit(job, group) }) })
	for _, item := range group {
		item.commit = commit
	}
	return commit
}

// commit counts only the items that the store takes, and so none that was cancelled or has run before.
func (r *Runner) commit(job *activeJob, group []*finishedItem) error {
	outcomes, usages := make([]store.Outcome, len(group)), make(map[int]engine.Usage, len(group))
	for i, item := range group {
		outcomes[i], usages[item.outcome.Index] = item.outcome, item.usage
		if output := item.outcome.Output; output != nil {
			defer output.Discard()
		}
		item.outcome = store.Outcome{} // Its memory is claimed only until its batch ends.
	}
	if len(group) == 0 {
		return nil
	} else if err := job.running.Err(); err != nil {
		return err
	}
	recorded, err := r.store.Record(job.lasting, job.ID, outcomes)
	if recorded.Last {
		r.waiters.wake(job.ID)
	}
	for _, o := range recorded.Outcomes {
		if o.Error != nil {
			r.itemFailed(o.Error.Code)
		} else {
			r.itemSucceeded(usages[o.Index])
		}
	}
	return err
}
