package gpu

import (
	"time"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
)

// key identifies a prepared execution.
type key struct {
	id, selection string
	part          plan.Part
	limits        pack.Limits
}

// item is the piece of a job that goes through a worker as one: a part of a task, or a window of a scan.
type item struct {
	job     *job
	index   int
	samples int64
	units   []unit
	window  *section // of a scan

	failures int // that were a device's
	failedOn *worker

	// From being prepared until it has run, it holds the session and its units' leases.
	session *logical.Session
	size    execute.Size
	classic bool
	served  cache.Outcome
	readyAt time.Time
}

// unit is a part that an item decodes.
type unit struct {
	task   *backend.Task
	key    key
	lease  cache.Lease[key, *prepared]
	member execute.Member
}

func (p *Pool) unitOf(task *backend.Task, part plan.Part) unit {
	return unit{
		task: task, key: key{task.ID, task.Selection.Key, part, p.limits},
		member: execute.Member{Bands: task.Selection.Bands, Pixels: task.Pixels},
	}
}

// joinBatch adds a prepared item's work to a batch.
func (it *item) joinBatch(batch *execute.Batch) {
	for i := range it.units {
		batch.Members = append(batch.Members, &it.units[i].member)
	}
	if it.window != nil {
		batch.Scans = append(batch.Scans, &it.window.Scan)
	}
}

// turn is one holding of a worker's cache.
type turn = cache.Turn[key, *prepared]

// letGo ends the items' leases and loans.
func (s *worker) letGo(items ...*item) {
	s.cache.Turn(func(t turn) {
		for _, it := range items {
			for i := range it.units {
				t.Release(it.units[i].lease)
			}
		}
	})
	for _, it := range items {
		if it.window != nil {
			it.window.returnLoans()
		}
	}
}
