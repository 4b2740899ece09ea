package history

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/store"
)

const (
	tick           = 2 * time.Second
	heartbeat      = 10 * time.Second // of a node that has nothing else to write
	longestSilence = 3 * heartbeat
	expiryInterval = time.Minute
)

// Recorder keeps one node's history. Counting never waits for the database.
type Recorder struct {
	id, name string
	now      func() time.Time
	store    *store.Store
	engine   *engine.Engine

	mu    sync.Mutex
	ticks map[int64]*Tally // by their start in Unix seconds, until they end

	// The rest belongs to the writer.
	records               map[recordKey]*record
	gpuBatches, gpuBlocks int64 // the devices' counters at the last tick
	written, expired      time.Time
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
	return &Recorder{id: uuid.NewString(), name: name, now: time.Now, ticks: map[int64]*Tally{}, records: map[recordKey]*record{}}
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

// Observe counts one run of the engine.
func (r *Recorder) Observe(results []engine.Result) {
	if len(results) == 0 {
		return
	}
	r.count(r.now(), func(t *Tally) {
		t.Add(Tally{Batches: 1, BatchItems: int64(len(results)), LargestBatch: int64(len(results))})
		for i := range results {
			result := &results[i]
			if result.Err != nil {
				continue
			}
			t.Items++
			t.Samples += result.Samples
			t.Bytes += result.CodedBytes
			if result.Backend == engine.GPU {
				t.GPUSamples += result.Samples
			}
			t.Latency.add(result.Queue + result.Prepare + result.Execute)
			t.DeviceWait.add(result.Queue)
		}
	})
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
			ctx, cancel := context.WithTimeout(running, heartbeat)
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
		if err := errors.Join(r.write(ctx, r.now().Add(tick)), s.RemoveNode(ctx, r.id, longestSilence)); err != nil {
			logger.Warn("the last of the dashboard's history is lost", "error", err)
		}
	}
}

// write stores the ticks that have ended by now.
func (r *Recorder) write(ctx context.Context, now time.Time) error {
	measuring := r.measure(ctx, now.Add(-tick))
	r.gather(now)
	if err := errors.Join(measuring, r.save(ctx, now)); err != nil || now.Sub(r.expired) < expiryInterval {
		return err
	}
	r.expired = now
	for _, span := range spans {
		if err := r.store.ExpireHistory(ctx, span.Step, span.start(now.Add(-span.Step))); err != nil {
			return err
		}
	}
	return r.store.RemoveNode(ctx, uuid.Nil.String(), longestSilence)
}

// measure reads the queue and the devices' counters into the tick that holds at.
func (r *Recorder) measure(ctx context.Context, at time.Time) (err error) {
	var reading Tally
	var batches, blocks int64
	for _, d := range r.engine.Devices() {
		if d.Kind != "cpu" {
			batches, blocks = batches+d.Batches, blocks+d.Blocks
		}
	}
	reading.GPUBatches, reading.GPUBlocks = batches-r.gpuBatches, blocks-r.gpuBlocks
	r.gpuBatches, r.gpuBlocks = batches, blocks
	reading.QueuedItems, reading.OldestWait, err = r.store.Queue(ctx)
	if reading.GPUBatches > 0 || reading.GPUBlocks > 0 || reading.QueuedItems > 0 {
		r.count(at, func(t *Tally) { t.Add(reading) })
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
func (r *Recorder) save(ctx context.Context, now time.Time) error {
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
	if len(steps) == 0 && now.Sub(r.written) < heartbeat {
		return nil
	}
	devices, err := json.Marshal(r.engine.Devices())
	if err != nil {
		return err
	}
	if err := r.store.PutHistory(ctx, store.Node{ID: r.id, Name: r.name, Devices: devices}, steps); err != nil {
		return err
	}
	r.written = now
	for _, kept := range r.records {
		kept.saved = true
	}
	return nil
}
