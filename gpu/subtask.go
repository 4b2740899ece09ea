package gpu

import (
	"time"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
)

// key identifies a prepared execution.
type key struct {
	id, selection string
	part          plan.Part
}

// subtask is the share of an operation that goes through a worker as one: a part of a task,
// a section of a scan, or a range of a float array.
type subtask struct {
	op      *operation
	index   int
	samples int64
	units   []unit
	section *section
	floats  *floatRange

	failures int // that were a device's
	failedOn *worker

	// From being prepared until it has run, it holds the session and its units' leases.
	session *logical.Session
	size    execute.Size
	classic bool
	served  cache.Outcome
	readyAt time.Time
}

// unit is a part that a subtask decodes.
type unit struct {
	task   *backend.Task
	key    key
	lease  cache.Lease[key, *prepared]
	member execute.Member
}

func unitOf(task *backend.Task, part plan.Part) unit {
	return unit{
		task: task, key: key{task.ID, task.Selection.Key, part},
		member: execute.Member{Bands: task.Selection.Bands, Pixels: task.Pixels},
	}
}

// turn is a series of calls to a worker's cache under one lock.
type turn = cache.Turn[key, *prepared]

// release ends the subtasks' leases and loans.
func (w *worker) release(subtasks ...*subtask) {
	w.cache.Turn(func(t turn) {
		for _, sub := range subtasks {
			for i := range sub.units {
				t.Release(sub.units[i].lease)
			}
		}
	})
	for _, sub := range subtasks {
		if sub.section != nil {
			sub.section.returnLoans()
		}
		if sub.floats != nil {
			sub.floats.returnLoan()
		}
	}
}
