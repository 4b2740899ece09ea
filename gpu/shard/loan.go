package shard

import (
	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Loan pins a range of an array on one device.
type Loan struct {
	// Pieces are in order and adjoin, one for each shard. They cover what was asked for, widened to whole
	// 4-byte words counted from the array's start. Bytes past the end of a file's array are zero.
	Pieces []Piece
	Served cache.Outcome

	manager  *Manager
	slot     *slot
	parts    []span // of the replicas
	replicas []*replica
}

// Piece is a part of an array on a device.
type Piece struct {
	Offset int64 // of its first byte, counted as Array.Data's is
	device.Range
}

// Borrow makes a range resident on the session's device, and uploads only what is missing there. It does
// not wait for the copies: commands that are submitted later run after them. An array without a source
// gives ErrGone unless the range is resident already.
//
// After mem.ErrBusy, release every other loan and try again. A range of more than MostShards gives a
// *mem.ExceededError. A *SourceError is the file's, and any other is the device's.
func (m *Manager) Borrow(s *logical.Session, a Array, want source.Range) (*Loan, error) {
	loan, err := m.lend(s, a, want, a.Source != nil)
	if err != nil {
		return nil, err
	}
	if err := loan.fill(a); err != nil {
		loan.Release()
		return nil, err
	}
	return loan, nil
}

// Reserve makes room for all of a new array without a source, for commands to write. Unless Written
// is called, the room is freed when the loan ends. Its errors are Borrow's.
// It gives mem.ErrBusy when such arrays would take over half of the heap: a pass over more would
// evict each of them just before its turn.
func (m *Manager) Reserve(s *logical.Session, a Array) (*Loan, error) {
	m.mu.Lock()
	written := m.residencies[s.Owner].written
	m.mu.Unlock()
	if written+a.Data.Length > s.Owner.Shares.Heap/2 {
		return nil, mem.ErrBusy
	}
	return m.lend(s, a, a.Data, true)
}

// Written says that the commands which write a reserved array have run.
func (l *Loan) Written() {
	l.manager.mu.Lock()
	defer l.manager.mu.Unlock()
	for _, r := range l.replicas {
		r.valid = spans{r.shard.whole()}
	}
}

// lend pins the shards of a range, and does not fill them.
func (m *Manager) lend(s *logical.Session, a Array, want source.Range, allocate bool) (*Loan, error) {
	wanted, err := a.words(want)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	l := &Loan{manager: m, slot: m.claim(a)}
	m.mu.Unlock()
	var places []place
	for index, part := range wanted.cut(m.shardBytes) {
		places, l.parts = append(places, place{l.slot, index}), append(l.parts, part)
	}
	if l.replicas, err = m.pin(s, places, allocate); err != nil {
		l.Release()
		return nil, err
	}
	for i, r := range l.replicas {
		l.Pieces = append(l.Pieces, Piece{a.Data.Offset + places[i].index*m.shardBytes + l.parts[i].start, r.slice(l.parts[i])})
	}
	return l, nil
}

func (l *Loan) fill(a Array) error {
	m := l.manager
	var lacking []int
	m.mu.Lock()
	for i, r := range l.replicas {
		if len(r.valid.missing(l.parts[i])) > 0 {
			lacking = append(lacking, i)
		}
	}
	m.mu.Unlock()
	switch {
	case len(lacking) > 0 && a.Source == nil:
		return ErrGone
	case a.ID == "":
		l.Served = cache.Bypass
	case len(lacking) > 0:
		l.Served = cache.Miss
	}
	return overlap(len(lacking), func(i int) error { return m.fill(l.replicas[lacking[i]], a, l.parts[lacking[i]]) })
}

// Release ends the loan, once the commands that use it have been submitted.
func (l *Loan) Release() {
	l.manager.unpin(l.replicas...)
	l.manager.mu.Lock()
	defer l.manager.mu.Unlock()
	l.manager.unclaim(l.slot)
}

// place names a shard of a claimed slot.
type place struct {
	slot  *slot
	index int64
}

// pin returns pinned replicas of all the shards on the session's device, or of none. It does not fill them.
func (m *Manager) pin(s *logical.Session, places []place, allocate bool) ([]*replica, error) {
	if most := m.MostShards(s.Owner); int64(len(places)) > most {
		return nil, &mem.ExceededError{What: "an array's samples", Needed: int64(len(places)) * m.shardBytes, Available: most * m.shardBytes}
	}
	replicas, all := m.pinResident(s, places)
	if all {
		return replicas, nil
	}
	m.unpin(replicas...)
	if !allocate {
		return nil, ErrGone
	}
	on := m.residencies[s.Owner]
	on.placing.Lock()
	defer on.placing.Unlock()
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
		if r := p.slot.shards[p.index].on(s.Owner); r != nil && r.session == s {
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
	at, err := s.Heap.Allocate(size, "an array's samples", s.Evict) // may call m.evictOldest
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.Retired() { // nothing would drop the replica
		s.Heap.Free(at)
		return nil, device.ErrLost
	}
	sh := p.slot.shards[p.index]
	if sh == nil {
		sh = &shard{slot: p.slot, index: p.index, size: size}
		p.slot.shards[p.index] = sh
	}
	r := &replica{shard: sh, session: s, residency: m.residencies[s.Owner], at: at, pins: 1}
	sh.replicas = append(sh.replicas, r)
	r.residency.replicas[r] = true
	r.count(at.Size)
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
