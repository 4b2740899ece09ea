// Package shard keeps arrays on the devices: those of files, and samples that a device has decoded.
//
// A slot holds one array, cut into shards of a fixed size. Each shard lies on whichever devices have needed
// it. It is pinned while it is on loan, and may be evicted otherwise. A file's shard is then spilled to host
// memory, and reloaded when it is wanted again. Decoded samples are dropped.
//
// The package serves the Subband server, and its types are that server's internal ones.
package shard

import (
	"container/list"
	"math/bits"
	"sync"

	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Array names a slot. Offsets into it count as Data's does.
type Array struct {
	ID string // without one, the slot is dropped when its last loan ends
	// Source holds the content, which never changes. An array without one is written by a device: see Reserve.
	Source *source.Source
	Data   source.Range
}

// Manager is safe for concurrent use.
type Manager struct {
	devices    []*logical.Device
	shardBytes int64
	hostLimit  int64

	// mu guards all slots. It may be taken under a device's lock, and is never held while waiting for a device.
	mu          sync.Mutex
	slots       map[key]*slot
	residencies map[*logical.Device]*residency
	spilled     list.List // the shards that have a host copy, least recently used first
	hostUsed    int64     // by those
}

// residency is what the manager has on one device.
type residency struct {
	placing  sync.Mutex // held while allocating, so that two loans do not each take half of the room
	free     list.List  // of replicas, least recently used first
	replicas map[*replica]bool
	usage    Usage
	written  int64 // the part of the resident bytes that has no source
}

// Usage is one device's part in the slots. Counters run from the start.
type Usage struct {
	ResidentBytes, SpilledBytes    int64
	Spills, Reloads, UploadedBytes int64
}

// New adds a manager to the caches of the devices, before any work starts on them. It keeps at most
// hostBytes of spilled data.
func New(devices []*logical.Device, hostBytes int64) *Manager {
	m := &Manager{
		devices: devices, shardBytes: largestShard, hostLimit: hostBytes,
		slots: map[key]*slot{}, residencies: map[*logical.Device]*residency{},
	}
	for _, d := range devices {
		m.shardBytes = min(m.shardBytes, shardFor(d.Shares.Slab))
		m.residencies[d] = &residency{replicas: map[*replica]bool{}}
		d.AddCache(logical.Cache{Evict: m.evictOldest, OverShare: m.overShare, Drop: m.dropSession})
	}
	return m
}

const (
	largestShard = 32 << 20
	usefulShard  = 256 << 10 // what one workgroup reduces
)

func shardFor(slab int64) int64 {
	size := max(slab/4, min(slab/2, usefulShard), mem.Alignment)
	return min(int64(1)<<(bits.Len64(uint64(size))-1), largestShard)
}

// ShardBytes is the size of every shard but an array's last. It is a power of two.
func (m *Manager) ShardBytes() int64 { return m.shardBytes }

// MostShards is how many shards one loan may touch on that device. That is half of what its heap holds,
// since fragments of free room may be too small for a shard.
func (m *Manager) MostShards(d *logical.Device) int64 {
	if d.Shares.Slab == 0 {
		return 0
	}
	return d.Shares.Heap / d.Shares.Slab * (d.Shares.Slab / m.shardBytes) / 2
}

// Home returns the device that holds the most of that range, or nil if none holds any.
func (m *Manager) Home(a Array, want source.Range) *logical.Device {
	m.mu.Lock()
	defer m.mu.Unlock()
	wanted, err := a.words(want)
	sl := m.slots[a.key()]
	if err != nil || sl == nil {
		return nil
	}
	var home *logical.Device
	var most int64
	for _, d := range m.devices {
		var held int64
		for index, part := range wanted.cut(m.shardBytes) {
			if r := sl.shards[index].on(d); r != nil {
				held += part.size() - r.valid.missing(part).size()
			}
		}
		if held > most {
			home, most = d, held
		}
	}
	return home
}

// Forget drops the slots whose ID matches. One on loan is freed when its last loan ends.
func (m *Manager) Forget(match func(id string) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for k, sl := range m.slots {
		if match(k.id) {
			m.drop(sl)
		}
	}
}

// Drop is Forget for one array.
func (m *Manager) Drop(a Array) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if sl := m.slots[a.key()]; sl != nil {
		m.drop(sl)
	}
}

// Usage returns the figures of one of the manager's devices.
func (m *Manager) Usage(d *logical.Device) Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.residencies[d].usage
}
