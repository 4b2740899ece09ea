package history

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/store"
)

const (
	tick           = 2 * time.Second
	writeLimit     = 10 * time.Second
	expiryInterval = time.Minute
)

// Recorder keeps one node's history. Counting never waits for the database.
type Recorder struct {
	name   string
	now    func() time.Time
	store  *store.Store
	engine *engine.Engine

	waitingRequests atomic.Int64

	mu    sync.Mutex
	ticks map[int64]*Tally // by their start in Unix seconds, until they end

	// The rest belongs to the writer.
	records  map[recordKey]*record
	counters Tally // the devices', at the last tick
	expired  time.Time
}

type recordKey struct {
	span Span
	at   int64
}

// A record is one node's part of a step.
type record struct {
	Tally
	Covers time.Duration `json:"covers"` // from the step's start to the end of the last tick added

	saved bool
}

// New returns a recorder that counts at once, and writes after Start.
func New() *Recorder {
	name, _ := os.Hostname() // A node can do without a name.
	return &Recorder{name: name, now: time.Now, ticks: map[int64]*Tally{}, records: map[recordKey]*record{}}
}

func (r *Recorder) count(at time.Time, change func(*Tally)) {
	start := at.Truncate(tick).Unix()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ticks[start] == nil {
		r.ticks[start] = &Tally{}
	}
	change(r.ticks[start])
}

// CountBatch counts items that enter the engine together.
func (r *Recorder) CountBatch(items int) {
	r.count(r.now(), func(t *Tally) { t.Add(Tally{Batches: 1, BatchItems: int64(items), LargestBatch: int64(items)}) })
}

// CountItem counts one that has succeeded.
func (r *Recorder) CountItem(used engine.Usage) {
	r.count(r.now(), func(t *Tally) {
		t.Items++
		t.Samples += used.Samples
		t.GPUSamples += used.GPUSamples
		t.Bytes += used.CodedBytes
		t.Latency.add(used.Latency)
		t.DeviceWait.add(used.Queue)
	})
}

// BeginWait counts a request as waiting for its answer, until end is first called.
func (r *Recorder) BeginWait() (end func()) {
	r.waitingRequests.Add(1)
	return sync.OnceFunc(func() { r.waitingRequests.Add(-1) })
}

// CountError counts a refused request or a failed item. A nil Recorder counts nothing.
func (r *Recorder) CountError(code fault.Code) {
	if r != nil {
		r.count(r.now(), func(t *Tally) { increase(&t.Errors, code, 1) })
	}
}

// Start writes every tick until stop is called. What an outage keeps it from writing, it writes afterwards.
func (r *Recorder) Start(s *store.Store, e *engine.Engine, logger *slog.Logger) (stop func()) {
	r.store, r.engine = s, e
	running, halt := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	writer.Go(func() {
		for failing := false; ; {
			select {
			case <-running.Done():
				return
			case <-time.After(time.Until(time.Now().Truncate(tick).Add(tick))):
			}
			ctx, cancel := context.WithTimeout(running, writeLimit)
			err := r.write(ctx, r.now())
			cancel()
			if err != nil && !failing && running.Err() == nil {
				logger.Warn("the dashboard's history waits for the database", "error", err)
			}
			failing = err != nil
		}
	})
	return func() {
		halt()
		writer.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), tick)
		defer cancel()
		if err := errors.Join(r.write(ctx, r.now().Add(tick)), s.RemoveNode(ctx)); err != nil {
			logger.Warn("the last of the dashboard's history is lost", "error", err)
		}
	}
}

// write stores the ticks that have ended by now.
func (r *Recorder) write(ctx context.Context, now time.Time) error {
	devices := r.engine.Devices()
	r.measureNode(now.Add(-tick), devices)
	measuring := r.measureQueue(ctx, now.Add(-tick))
	r.gather(now)
	if err := errors.Join(measuring, r.save(ctx, now, devices)); err != nil || now.Sub(r.expired) < expiryInterval {
		return err
	}
	r.expired = now
	for _, span := range spans {
		if err := r.store.ExpireHistory(ctx, span.Step, span.start(now.Add(-span.Step))); err != nil {
			return err
		}
	}
	return r.store.ExpireNodes(ctx, listedSilence)
}

// measureNode reads the requests and the devices into the tick that holds at.
func (r *Recorder) measureNode(at time.Time, devices []engine.Device) {
	var counters Tally
	var hostBytes, deviceBytes int64
	for _, d := range devices {
		counters.Add(Tally{GPUBatches: d.Batches, GPUBlocks: d.Blocks, CacheHits: d.Cache.Hits, CacheMisses: d.Cache.Misses + d.Cache.Bypasses})
		hostBytes += d.Cache.HostBytes
		deviceBytes += d.Cache.DeviceBytes
	}
	reading := Tally{
		GPUBatches: counters.GPUBatches - r.counters.GPUBatches, GPUBlocks: counters.GPUBlocks - r.counters.GPUBlocks,
		CacheHits: counters.CacheHits - r.counters.CacheHits, CacheMisses: counters.CacheMisses - r.counters.CacheMisses,
		Holdings: Holdings{new(r.waitingRequests.Load()), &hostBytes, &deviceBytes},
	}
	r.counters = counters
	r.count(at, func(t *Tally) { t.Add(reading) })
}

// measureQueue leaves the tick without a reading if the database is too slow to give one of that time.
func (r *Recorder) measureQueue(ctx context.Context, at time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, tick/2)
	defer cancel()
	items, oldest, err := r.store.Queue(ctx)
	if err == nil {
		r.count(at, func(t *Tally) { t.Add(Tally{QueuedItems: &items, OldestWait: &oldest}) })
	}
	return err
}

// gather moves the ticks that have ended into their step of each span.
func (r *Recorder) gather(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for start, tally := range r.ticks {
		at := time.Unix(start, 0)
		if at.Add(tick).After(now) {
			continue
		}
		delete(r.ticks, start)
		for _, span := range spans {
			step := at.Truncate(span.Step)
			key := recordKey{span, step.Unix()}
			if r.records[key] == nil {
				r.records[key] = &record{}
			}
			kept := r.records[key]
			kept.Add(*tally)
			kept.Covers, kept.saved = max(kept.Covers, at.Add(tick).Sub(step)), false
		}
	}
}

// save writes the records that have changed. They stay for their whole span, since a row is replaced and not added to.
func (r *Recorder) save(ctx context.Context, now time.Time, devices []engine.Device) error {
	var steps []store.Step
	for key, kept := range r.records {
		if at := time.Unix(key.at, 0); at.Before(key.span.start(now)) {
			delete(r.records, key)
		} else if !kept.saved {
			text, err := json.Marshal(kept)
			if err != nil {
				return err
			}
			steps = append(steps, store.Step{Length: key.span.Step, At: at, Tally: text})
		}
	}
	report, err := json.Marshal(devices)
	if err != nil {
		return err
	}
	if err := r.store.PutHistory(ctx, r.name, report, steps); err != nil {
		return err
	}
	for _, kept := range r.records {
		kept.saved = true
	}
	return nil
}
