package engine

import (
	"sync"
	"time"
)

// Usage is what answering one request took. Samples count once, however many scans read them.
type Usage struct {
	Samples, GPUSamples int64
	CodedBytes          int64         // the size of its files
	Queue               time.Duration // its wait for a device
	Latency             time.Duration // that wait, preparation and execution
}

// An Observer follows the engine's work. Its methods must be quick, and safe for concurrent use.
type Observer interface {
	// CountBatch is told how many requests enter the engine together.
	CountBatch(requests int)
	// CountItem is told of each request that succeeds, unless it has a Job.
	CountItem(Usage)
}

type noObserver struct{}

func (noObserver) CountBatch(int)  {}
func (noObserver) CountItem(Usage) {}

// Totals counts requests since the start. Samples and the files' bytes are those of the ones that succeeded.
type Totals struct{ Items, Failed, Samples, GPUSamples, CodedBytes int64 }

func (t *Totals) add(more Totals) {
	t.Items += more.Items
	t.Failed += more.Failed
	t.Samples += more.Samples
	t.GPUSamples += more.GPUSamples
	t.CodedBytes += more.CodedBytes
}

type counters struct {
	mu     sync.Mutex
	totals Totals
}

// Totals returns the present counts.
func (e *Engine) Totals() Totals {
	e.counters.mu.Lock()
	defer e.counters.mu.Unlock()
	return e.counters.totals
}

// observe notes the end of a request, and gives what it adds to the totals.
func (e *Engine) observe(job *Job, used Usage, err error) Totals {
	if err != nil {
		return Totals{Items: 1, Failed: 1}
	}
	if job == nil {
		e.config.Observer.CountItem(used)
	}
	return Totals{Items: 1, Samples: used.Samples, GPUSamples: used.GPUSamples, CodedBytes: used.CodedBytes}
}

func (e *Engine) count(more Totals) {
	e.counters.mu.Lock()
	defer e.counters.mu.Unlock()
	e.counters.totals.add(more)
}
