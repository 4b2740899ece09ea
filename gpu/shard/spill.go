package shard

import (
	"time"

	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/internal/engine/backend"
)

// overShare keeps arrays that nobody asks for any more from holding the whole heap against prepared executions.
func (m *Manager) overShare(s *logical.Session) bool {
	return m.Usage(s.Owner).ResidentBytes > s.Owner.Shares.Heap/2
}

// evictOldest moves the least recently used free shard off the session's device. It reports whether
// allocating is worth another try.
func (m *Manager) evictOldest(s *logical.Session) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	oldest := m.residencies[s.Owner].free.Front()
	if oldest == nil || s.Retired() {
		return false
	}
	r := oldest.Value.(*replica)
	sh := r.shard
	// A part of a shard is cheap to read again, and decoded samples are dropped.
	if sh.host == nil && r.complete() && sh.slot.id != "" && !sh.slot.written && m.takeHost(sh.size, sh.slot) {
		r.pin()
		m.spill(r)
		r.unpin()
		if r.pins > 0 || r.discarded { // it was borrowed or dropped meanwhile
			return true
		}
	}
	m.evict(r)
	return true
}

// spill copies a pinned replica to room that has been taken on the host. It lets go of m.mu meanwhile.
// If the device fails, the shard is still in its file.
func (m *Manager) spill(r *replica) {
	defer r.session.Owner.Stopwatch.Add(backend.Spilling, time.Now())
	sh := r.shard
	m.mu.Unlock()
	data, err := download(r)
	m.mu.Lock()
	if err != nil || r.discarded || sh.host != nil {
		m.hostUsed -= sh.size
		return
	}
	sh.host, sh.spilledBy, sh.place = data, r.residency, m.spilled.PushBack(sh)
	r.residency.usage.Spills++
	r.residency.usage.SpilledBytes += sh.size
}

// dropSession lets go of a failed device's replicas.
func (m *Manager) dropSession(s *logical.Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for r := range m.residencies[s.Owner].replicas {
		m.evict(r)
	}
}

// The rest of this file runs under m.mu.

func (m *Manager) evict(r *replica) {
	m.discard(r)
	m.prune(r.shard)
}

// takeHost takes room on the host, from other spilled shards if need be. Those of keep stay: a pass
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
	m.spilled.Remove(sh.place)
	sh.host, sh.place = nil, nil
	sh.spilledBy.usage.SpilledBytes -= sh.size
	m.hostUsed -= sh.size
}
