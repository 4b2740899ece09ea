package gpu

import (
	"errors"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/node"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/parallel"
)

// prepared is all of a part's execution that does not change between runs. It is immutable and shared.
type prepared struct {
	layout  *pack.Layout
	session *node.Session
	at      device.Range
}

func (p *prepared) free() { p.session.Heap.Free(p.at) }

// build is a prepared execution in the making.
type build struct {
	prepared
	item    *item
	content pack.Content
	err     error
}

// roomRetry is how long items wait when the heap is full of other items' data.
const roomRetry = 500 * time.Microsecond

func (s *station) prepareAll() {
	for items := s.takeWaiting(); items != nil; items = s.takeWaiting() {
		var ready, postponed, failed []*item
		var causes []error
		for i, err := range s.prepare(items) {
			switch {
			case err == nil:
				ready = append(ready, items[i])
			case errors.Is(err, mem.ErrBusy):
				postponed = append(postponed, items[i])
			default:
				failed, causes = append(failed, items[i]), append(causes, err)
			}
		}
		if len(postponed) == len(items) {
			time.Sleep(roomRetry)
		}
		s.settle(failed, causes)
		s.offerReady(ready, postponed)
	}
}

// prepare gives each item its lease and its share of the session, or else an error.
func (s *station) prepare(items []*item) []error {
	errs := make([]error, len(items))
	session, err := s.node.Acquire()
	if err != nil {
		for i := range errs {
			errs[i] = deviceError{err}
		}
		return errs
	}
	defer session.Release()

	var builds []*build
	now := time.Now()
	for i, it := range items {
		if errs[i] = it.obsolete(now); errs[i] != nil {
			continue
		}
		if it.lease = s.cache.Acquire(it.key, it.job.ID != ""); it.lease.MustBuild {
			builds = append(builds, &build{item: it, prepared: prepared{session: session}})
		}
	}
	s.buildAll(session, builds)
	for i, it := range items {
		if errs[i] != nil {
			continue
		}
		if errs[i] = s.enlist(it, session); errs[i] != nil {
			it.lease.Release()
		}
	}
	return errs
}

// enlist waits for the item's prepared execution, which another preparer may be building.
func (s *station) enlist(it *item, session *node.Session) error {
	p, served, err := it.lease.Wait()
	if err != nil {
		return err
	}
	if p.session != session {
		return deviceError{device.ErrLost}
	}
	it.served = served
	it.member = execute.Member{Layout: p.layout, At: p.at, Bands: it.job.Selection.Bands, Pixels: it.job.Pixels}
	if err := it.member.Size().Check(s.node.Shares); err != nil {
		return err
	}
	session.Retain()
	it.session = session
	return nil
}

// buildAll fills the builds' leases.
func (s *station) buildAll(session *node.Session, builds []*build) {
	parallel.For(len(builds), func(i int) { builds[i].err = parallel.Guard(builds[i].lay) })
	var placed []*build
	for _, b := range builds {
		if b.err == nil {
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
	for _, b := range builds {
		if b.err != nil {
			b.item.lease.Fill(nil, cache.Cost{}, b.err)
		} else {
			b.item.lease.Fill(new(b.prepared), cache.Cost{Host: b.layout.HostBytes(), Device: b.at.Size}, nil)
		}
	}
}

func (b *build) lay() error {
	j := b.item.job
	unit, err := j.Selection.Plan(j.Source, b.item.key.part)
	if err != nil {
		return err
	}
	b.layout, b.content, err = pack.Lay(unit, j.Selection.Bands, b.item.key.limits)
	return err
}
