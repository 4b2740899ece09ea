package gpu

import (
	"errors"
	"sync"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/parallel"
)

// prepared is all of a part's execution that does not change between runs. It is immutable and shared.
type prepared struct {
	layout  *pack.Layout
	session *logical.Session
	at      device.Range
}

func (p *prepared) free() { p.session.Heap.Free(p.at) }

// entryBytes is about what the cache takes for a prepared execution's key and bookkeeping.
const entryBytes = 1 << 10

// build is a prepared execution in the making.
type build struct {
	prepared
	unit      *unit
	content   pack.Content
	hostBytes int64
	err       error
}

func (w *worker) prepareAll() {
	for subtasks := w.takeWaiting(); subtasks != nil; subtasks = w.takeWaiting() {
		w.exclusive.RLock()
		errs := w.prepare(subtasks)
		w.exclusive.RUnlock()
		noRoom := w.forward(subtasks, errs)
		for i := range noRoom {
			w.forward(noRoom[i:i+1], []error{w.prepareAlone(noRoom[i])})
		}
		w.finishPreparing(len(subtasks))
	}
}

// forward sends prepared subtasks to the dispatchers and finishes failed ones. It returns those that found no room.
func (w *worker) forward(subtasks []*subtask, errs []error) (noRoom []*subtask) {
	var ready, failed []*subtask
	var causes []error
	for i, err := range errs {
		switch {
		case err == nil:
			ready = append(ready, subtasks[i])
		case errors.Is(err, mem.ErrBusy):
			noRoom = append(noRoom, subtasks[i])
		default:
			failed, causes = append(failed, subtasks[i]), append(causes, err)
		}
	}
	w.finish(failed, causes)
	w.offerReady(ready)
	return noRoom
}

// How long a subtask waits for others' data to leave the heap before it looks again.
const roomRetry = 500 * time.Microsecond

// prepareAlone keeps the other preparers out until the subtask finds room, or the heap has nothing more to give.
func (w *worker) prepareAlone(sub *subtask) error {
	w.exclusive.Lock()
	defer w.exclusive.Unlock()
	for {
		inFlight := w.inFlight.Load()
		err := w.prepare([]*subtask{sub})[0]
		if !errors.Is(err, mem.ErrBusy) {
			return err
		}
		if inFlight == 0 {
			return &mem.ExceededError{What: "coded bytes and arrays, or more", Needed: w.device.Shares.Heap + 1, Available: w.device.Shares.Heap}
		}
		for w.inFlight.Load() == inFlight {
			time.Sleep(roomRetry)
		}
	}
}

// prepare gives each subtask its leases and its share of the session, or else an error.
func (w *worker) prepare(subtasks []*subtask) []error {
	errs := make([]error, len(subtasks))
	session, err := w.device.Acquire()
	if err != nil {
		for i := range errs {
			errs[i] = deviceError{err}
		}
		return errs
	}
	defer session.Release()

	now := time.Now()
	for i, sub := range subtasks {
		errs[i] = sub.skipReason(now)
		if errs[i] == nil && sub.section != nil {
			sub.section.borrowKept(w.pool.slots(), session)
			sub.units = sub.section.unitsToDecode()
		}
	}
	w.decompressAll(subtasks, errs)
	w.buildAll(session, w.lease(subtasks, errs))
	attached := w.attachAll(session, subtasks, errs)
	for range attached {
		session.Retain()
	}
	w.inFlight.Add(int64(attached))
	return errs
}

// lease gives the units of the subtasks without an error their leases, and returns those that have to be built.
func (w *worker) lease(subtasks []*subtask, errs []error) (builds []*build) {
	w.cache.Turn(func(t turn) {
		for i, sub := range subtasks {
			for k := 0; k < len(sub.units) && errs[i] == nil; k++ {
				u := &sub.units[k]
				if u.lease = t.Acquire(u.key, u.key.id != ""); u.lease.MustBuild {
					builds = append(builds, &build{unit: u})
				}
			}
		}
	})
	return builds
}

// buildAll fills the builds' leases.
func (w *worker) buildAll(session *logical.Session, builds []*build) {
	if len(builds) == 0 {
		return
	}
	start := time.Now()
	parallel.For(len(builds), func(i int) {
		builds[i].err = parallel.Guard(func() error { return builds[i].lay(w.pool.limits) })
	})
	w.device.Stopwatch.Add(backend.Planning, start)
	var placed []*build
	for _, b := range builds {
		if b.err == nil {
			b.session = session
			b.at, b.err = session.Allocate(b.layout.Bytes, "coded bytes")
			b.err = asDeviceError(b.err)
		}
		if b.err == nil {
			placed = append(placed, b)
		}
	}
	w.upload(session, placed)
	for _, b := range placed {
		if b.err != nil {
			b.free()
		}
	}
	w.cache.Turn(func(t turn) {
		for _, b := range builds {
			t.Fill(b.unit.lease, new(b.prepared), cache.Cost{Host: b.hostBytes, Device: b.at.Size}, b.err)
		}
	})
}

// spentUnits have been laid out. Planning over one finds its memory in the core's cache.
var spentUnits = sync.Pool{New: func() any { return new(plan.Unit) }}

func (b *build) lay(limits pack.Limits) error {
	task, spent := b.unit.task, spentUnits.Get().(*plan.Unit)
	defer spentUnits.Put(spent)
	planned, err := task.Selection.PlanOver(spent, task.Source, b.unit.key.part)
	if err != nil {
		return err
	}
	if b.layout, b.content, err = pack.Lay(planned, task.Selection.Bands, limits); err == nil {
		b.hostBytes = entryBytes + b.layout.HostBytes()
	}
	return err
}
