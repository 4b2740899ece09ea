package gpu

import (
	"errors"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/parallel"
)

// prepared is all of a part's execution that does not change between runs. It is immutable and shared.
type prepared struct {
	layout  *pack.Layout
	session *logical.Session
	at      device.Range
}

func (p *prepared) free() { p.session.Heap.Free(p.at) }

// build is a prepared execution in the making.
type build struct {
	prepared
	unit      *unit
	content   pack.Content
	hostBytes int64
	err       error
}

func (s *worker) prepareAll() {
	for items := s.takeWaiting(); items != nil; items = s.takeWaiting() {
		s.crowded.RLock()
		errs := s.prepare(items)
		s.crowded.RUnlock()
		crowdedOut := s.passOn(items, errs)
		for i := range crowdedOut {
			s.passOn(crowdedOut[i:i+1], []error{s.prepareAlone(crowdedOut[i])})
		}
		s.finishPreparing()
	}
}

// passOn sends prepared items to the dispatchers and settles failed ones. It returns those that found no room.
func (s *worker) passOn(items []*item, errs []error) (crowdedOut []*item) {
	var ready, failed []*item
	var causes []error
	for i, err := range errs {
		switch {
		case err == nil:
			ready = append(ready, items[i])
		case errors.Is(err, mem.ErrBusy):
			crowdedOut = append(crowdedOut, items[i])
		default:
			failed, causes = append(failed, items[i]), append(causes, err)
		}
	}
	s.settle(failed, causes)
	s.offerReady(ready)
	return crowdedOut
}

// How long an item waits for others' data to leave the heap before it looks again.
const roomRetry = 500 * time.Microsecond

// prepareAlone keeps the other preparers out until the item finds room, or the heap has nothing more to give.
func (s *worker) prepareAlone(it *item) error {
	s.crowded.Lock()
	defer s.crowded.Unlock()
	for {
		holding := s.holding.Load()
		err := s.prepare([]*item{it})[0]
		if !errors.Is(err, mem.ErrBusy) {
			return err
		}
		if holding == 0 {
			return &mem.ExceededError{What: "coded bytes and arrays, or more", Needed: s.node.Shares.Heap + 1, Available: s.node.Shares.Heap}
		}
		for s.holding.Load() == holding {
			time.Sleep(roomRetry)
		}
	}
}

// prepare gives each item its leases and its share of the session, or else an error.
func (s *worker) prepare(items []*item) []error {
	errs := make([]error, len(items))
	session, err := s.node.Acquire()
	if err != nil {
		for i := range errs {
			errs[i] = deviceError{err}
		}
		return errs
	}
	defer session.Release()

	now := time.Now()
	for i, it := range items {
		errs[i] = it.obsolete(now)
	}
	s.buildAll(session, s.lease(items, errs))
	enlisted := 0
	for i, it := range items {
		if errs[i] != nil {
			continue
		}
		if errs[i] = parallel.Guard(func() error { return s.enlist(it, session) }); errs[i] != nil {
			s.letGo(it)
			continue
		}
		enlisted++
	}
	for range enlisted {
		session.Retain()
	}
	s.holding.Add(int64(enlisted))
	return errs
}

// lease gives the units of the items without an error their leases, and returns those that have to be built.
func (s *worker) lease(items []*item, errs []error) (builds []*build) {
	s.cache.Turn(func(t turn) {
		for i, it := range items {
			for k := 0; k < len(it.units) && errs[i] == nil; k++ {
				u := &it.units[k]
				if u.lease = t.Acquire(u.key, u.key.id != ""); u.lease.MustBuild {
					builds = append(builds, &build{unit: u})
				}
			}
		}
	})
	return builds
}

// enlist waits for the item's prepared executions, which another preparer may be building, and borrows its arrays.
func (s *worker) enlist(it *item, session *logical.Session) error {
	it.session, it.size = session, execute.Size{}
	for i := range it.units {
		u := &it.units[i]
		p, served, err := u.lease.Wait()
		if err != nil {
			return err
		}
		if p.session != session {
			return deviceError{device.ErrLost}
		}
		u.member.Layout, u.member.At = p.layout, p.at
		it.size, it.classic, it.served = it.size.Plus(u.member.Measure()), it.classic || p.layout.HasClassic, max(it.served, served)
	}
	if it.window == nil {
		return it.size.Check(s.node.Shares)
	}
	it.window.lay()
	it.size = it.size.Plus(it.window.Size())
	if err := it.size.Check(s.node.Shares); err != nil {
		return err
	}
	served, err := it.window.borrow(s.pool.slots(), session)
	it.served = max(it.served, served)
	return blameLoan(err)
}

// buildAll fills the builds' leases.
func (s *worker) buildAll(session *logical.Session, builds []*build) {
	if len(builds) == 0 {
		return
	}
	start := time.Now()
	parallel.For(len(builds), func(i int) { builds[i].err = parallel.Guard(builds[i].lay) })
	s.node.Stopwatch.Add(backend.Planning, start)
	var placed []*build
	for _, b := range builds {
		if b.err == nil {
			b.session = session
			b.at, b.err = session.Allocate(b.layout.Bytes, "coded bytes")
			b.err = blameDevice(b.err)
		}
		if b.err == nil {
			placed = append(placed, b)
		}
	}
	s.upload(session, placed)
	for _, b := range placed {
		if b.err != nil {
			b.free()
		}
	}
	s.cache.Turn(func(t turn) {
		for _, b := range builds {
			t.Fill(b.unit.lease, new(b.prepared), cache.Cost{Host: b.hostBytes, Device: b.at.Size}, b.err)
		}
	})
}

func (b *build) lay() error {
	task := b.unit.task
	planned, err := task.Selection.Plan(task.Source, b.unit.key.part)
	if err != nil {
		return err
	}
	if b.layout, b.content, err = pack.Lay(planned, task.Selection.Bands, b.unit.key.limits); err == nil {
		b.hostBytes = b.layout.HostBytes()
	}
	return err
}
