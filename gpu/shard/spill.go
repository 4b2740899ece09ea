package shard

import (
	"time"

	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/internal/engine/backend"
)

// hoards keeps arrays that nobody asks for any more from holding the whole heap against prepared executions.
func (m *Manager) hoards(s *logical.Session) bool {
	return m.Usage(s.Node()).ResidentBytes > s.Node().Shares.Heap/2
}

// reclaim moves the least recently used free shard off the session's device. It reports whether
// allocating is worth another try.
func (m *Manager) reclaim(s *logical.Session) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	oldest := m.tenancies[s.Node()].free.Front()
	if oldest == nil || s.Retired() {
		return false
	}
	r := oldest.Value.(*replica)
	sh := r.shard
	// What is cheap to read again, because it is only a part, is not spilled.
	if sh.host == nil && r.complete() && sh.slot.id != "" && (sh.slot.made || m.takeHost(sh.size, sh.slot)) {
		r.pin()
		err := m.spill(r)
		r.unpin()
		if r.pins > 0 || r.discarded { // it was borrowed or dropped meanwhile
			return true
		}
		if sh.slot.made && sh.host == nil {
			return err == nil
		}
	}
	m.evict(r)
	return true
}

// spill copies a pinned replica to room that has been taken on the host. It lets go of m.mu meanwhile.
func (m *Manager) spill(r *replica) error {
	defer r.session.Node().Stopwatch.Add(backend.Spilling, time.Now())
	sh, writes := r.shard, r.shard.writes
	m.mu.Unlock()
	data := make([]byte, sh.size)
	err := fetch(r, 0, data)
	m.mu.Lock()
	if err != nil || r.discarded || sh.host != nil || sh.writes != writes {
		if !sh.slot.made {
			m.hostUsed -= sh.size
		}
		return err
	}
	sh.host, sh.spilledBy = data, r.tenancy
	if !sh.slot.made {
		sh.place = m.spilled.PushBack(sh)
	}
	r.tenancy.usage.Spills++
	r.tenancy.usage.SpilledBytes += sh.size
	return nil
}

// evacuate lets go of a failed device's replicas. Their shards come back from the host, the file or another device.
func (m *Manager) evacuate(s *logical.Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for r := range m.tenancies[s.Node()].replicas {
		m.evict(r)
	}
}

// The rest of this file runs under m.mu.

func (m *Manager) evict(r *replica) {
	m.discard(r)
	m.prune(r.shard)
}

// takeHost takes room on the host, from the spilled shards of files if need be. Those of keep stay: a pass
// over an array that is too large would otherwise drop each shard just before its turn.
func (m *Manager) takeHost(size int64, keep *slot) bool {
	for next := m.spilled.Front(); next != nil && size > m.hostLimit-m.hostUsed; {
		sh := next.Value.(*shard)
		if next = next.Next(); sh.slot != keep {
			m.dropHostCopy(sh)
			m.prune(sh)
		}
	}
	if size > m.hostLimit-m.hostUsed {
		return false
	}
	m.hostUsed += size
	return true
}

func (m *Manager) dropHostCopy(sh *shard) {
	if sh.host == nil {
		return
	}
	sh.host = nil
	sh.spilledBy.usage.SpilledBytes -= sh.size
	if sh.place != nil {
		m.spilled.Remove(sh.place)
		sh.place = nil
		m.hostUsed -= sh.size
	}
}
