package shard

import (
	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Loan keeps a range of an array on one device, for reading.
type Loan struct {
	// Pieces are in order and adjoin, one for each shard. They cover what was asked for, widened to whole
	// 4-byte words counted from the array's start. Bytes past its end are zero.
	Pieces []Piece
	Served cache.Outcome

	manager  *Manager
	slot     *slot
	replicas []*replica
}

// Piece is a part of an array on a device.
type Piece struct {
	Offset int64 // of its first byte, counted as Array.Data's is
	device.Range
}

// Borrow makes a range resident on the session's device, and uploads only what is missing there. It does
// not wait for the copies: commands that are submitted later run after them.
//
// After mem.ErrBusy, release every other loan and try again. A range of more than MostShards gives a
// *mem.ExceededError. A *SourceError is the file's, and any other but ErrGone is the device's.
func (m *Manager) Borrow(s *logical.Session, a Array, want source.Range) (*Loan, error) {
	wanted, err := a.words(want)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	sl, err := m.claim(a, false)
	m.mu.Unlock()
	if err != nil {
		return nil, err
	}
	loan := &Loan{manager: m, slot: sl}
	if err := loan.take(s, a, wanted); err != nil {
		loan.Release()
		return nil, err
	}
	return loan, nil
}

func (l *Loan) take(s *logical.Session, a Array, wanted span) (err error) {
	m := l.manager
	var places []place
	var parts []span
	for index, part := range wanted.cut(m.shardBytes) {
		places, parts = append(places, place{l.slot, index}), append(parts, part)
	}
	if l.replicas, err = m.pin(s, places...); err != nil {
		return err
	}
	var lacking []int
	l.Pieces = make([]Piece, len(parts))
	m.mu.Lock()
	for i, r := range l.replicas {
		l.Pieces[i] = Piece{a.Data.Offset + places[i].index*m.shardBytes + parts[i].start, r.slice(parts[i])}
		if len(r.valid.missing(parts[i])) > 0 {
			lacking = append(lacking, i)
		}
	}
	m.mu.Unlock()
	if a.ID == "" {
		l.Served = cache.Bypass
	} else if len(lacking) > 0 {
		l.Served = cache.Miss
	}
	return overlap(len(lacking), func(i int) error { return m.fill(l.replicas[lacking[i]], a, parts[lacking[i]]) })
}

// Release ends the loan, once the commands that read it have been submitted.
func (l *Loan) Release() {
	l.manager.unpin(l.replicas...)
	l.manager.finish(l.slot, false)
}

// place names a shard of a claimed slot.
type place struct {
	slot  *slot
	index int64
}

// pin returns busy replicas of all the shards on the session's device, or of none. It does not fill them.
func (m *Manager) pin(s *logical.Session, places ...place) ([]*replica, error) {
	if most := m.MostShards(s.Node()); int64(len(places)) > most {
		return nil, &mem.ExceededError{What: "an array's samples", Needed: int64(len(places)) * m.shardBytes, Available: most * m.shardBytes}
	}
	replicas, all := m.pinResident(s, places)
	if all {
		return replicas, nil
	}
	m.unpin(replicas...)
	t := m.tenancies[s.Node()]
	t.placing.Lock()
	defer t.placing.Unlock()
	replicas, _ = m.pinResident(s, places)
	for i, p := range places {
		if replicas[i] != nil {
			continue
		}
		var err error
		if replicas[i], err = m.allocate(s, p); err != nil {
			m.unpin(replicas...)
			return nil, err
		}
	}
	return replicas, nil
}

func (m *Manager) pinResident(s *logical.Session, places []place) (replicas []*replica, all bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	replicas, all = make([]*replica, len(places)), true
	for i, p := range places {
		if r := p.slot.shards[p.index].on(s.Node()); r != nil && r.session == s {
			r.pin()
			replicas[i] = r
		} else {
			all = false
		}
	}
	return replicas, all
}

// allocate returns a new, pinned replica.
func (m *Manager) allocate(s *logical.Session, p place) (*replica, error) {
	size := span{0, min(p.slot.data.Length-p.index*m.shardBytes, m.shardBytes)}.inWords().end
	at, err := s.Heap.Allocate(size, "an array's samples", s.Reclaim) // may call m.reclaim
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.Retired() { // nothing would evacuate the replica
		s.Heap.Free(at)
		return nil, device.ErrLost
	}
	sh := p.slot.shards[p.index]
	if sh == nil {
		sh = &shard{slot: p.slot, index: p.index, size: size}
		p.slot.shards[p.index] = sh
	}
	r := &replica{shard: sh, session: s, tenancy: m.tenancies[s.Node()], at: at, pins: 1}
	sh.replicas = append(sh.replicas, r)
	r.tenancy.replicas[r] = true
	r.tenancy.usage.ResidentBytes += at.Size
	return r, nil
}

// unpin skips nil. A replica that was never filled is not worth its room.
func (m *Manager) unpin(replicas ...*replica) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range replicas {
		if r == nil {
			continue
		}
		if r.unpin(); r.pins == 0 && !r.discarded && len(r.valid) == 0 {
			m.evict(r)
		}
	}
}
