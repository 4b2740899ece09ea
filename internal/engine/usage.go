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

// count notes the end of a request.
func (e *Engine) count(job *Job, used Usage, err error) {
	if err == nil && job == nil {
		e.config.Observer.CountItem(used)
	}
	e.counters.mu.Lock()
	defer e.counters.mu.Unlock()
	t := &e.counters.totals
	t.Items++
	if err != nil {
		t.Failed++
		return
	}
	t.Samples += used.Samples
	t.GPUSamples += used.GPUSamples
	t.CodedBytes += used.CodedBytes
}
