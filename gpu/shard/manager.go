// Package shard keeps arrays on the devices.
//
// A slot holds one array, cut into shards of a fixed size. Each shard lies on whichever devices have needed
// it. It is busy while it is on loan and free otherwise, and only a free one gives way to other data: it is
// spilled to host memory, and reloaded when it is wanted again.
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

// Form tells apart the arrays of one input.
type Form uint8

// The forms, from the last stage of decoding back to the first.
const (
	Samples Form = iota
	Coefficients
	Coded
)

// Array names a slot. Offsets into it count as Data's does.
type Array struct {
	ID   string // without one, the slot is dropped when its last loan ends
	Form Form
	// Source holds the content, which then never changes. An array without one needs an ID. It is made
	// by Upload, Clone or Shift, and stays until Forget.
	Source *source.Source
	Data   source.Range
}

// Manager is safe for concurrent use.
type Manager struct {
	nodes      []*logical.Device
	shardBytes int64
	hostLimit  int64

	// mu guards all slots. It may be taken under a node's lock, and is never held while waiting for a device.
	mu        sync.Mutex
	slots     map[key]*slot
	tenancies map[*logical.Device]*tenancy
	spilled   list.List // the shards of files that have a host copy, least recently used first
	hostUsed  int64     // by those, and set aside for all of the arrays that have no source
	turn      int       // for choosing a node
}

// tenancy is what the manager has on one node.
type tenancy struct {
	placing  sync.Mutex // held while allocating, so that two loans do not each take half of the room
	free     list.List  // of replicas, least recently used first
	replicas map[*replica]bool
	usage    Usage
}

// Usage is one device's part in the slots. Counters run from the start.
type Usage struct {
	ResidentBytes, SpilledBytes    int64
	Spills, Reloads, UploadedBytes int64
}

// New admits a manager as a tenant of the nodes, before any work starts on them. It keeps at most
// hostBytes of spilled data.
func New(nodes []*logical.Device, hostBytes int64) *Manager {
	m := &Manager{
		nodes: nodes, shardBytes: largestShard, hostLimit: hostBytes,
		slots: map[key]*slot{}, tenancies: map[*logical.Device]*tenancy{},
	}
	for _, n := range nodes {
		m.shardBytes = min(m.shardBytes, shardFor(n.Shares.Slab))
		m.tenancies[n] = &tenancy{replicas: map[*replica]bool{}}
		n.Admit(logical.Tenant{Reclaim: m.reclaim, Hoards: m.hoards, Evacuate: m.evacuate})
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

// MostShards is how many shards one loan may touch on that node. That is half of what its heap holds,
// since a shard that lies askew takes the room of two.
func (m *Manager) MostShards(n *logical.Device) int64 {
	if n.Shares.Slab == 0 {
		return 0
	}
	return n.Shares.Heap / n.Shares.Slab * (n.Shares.Slab / m.shardBytes) / 2
}

// Home returns the node that holds the most of that range, or nil if none holds any.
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
	for _, n := range m.nodes {
		var held int64
		for index, part := range wanted.cut(m.shardBytes) {
			if r := sl.shards[index].on(n); r != nil {
				held += part.size() - r.valid.missing(part).size()
			}
		}
		if held > most {
			home, most = n, held
		}
	}
	return home
}

// Forget drops the slots whose ID matches. A busy one is freed when its last loan ends.
func (m *Manager) Forget(match func(id string) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for k, sl := range m.slots {
		if match(k.id) {
			m.drop(sl)
		}
	}
}

// Usage returns the figures of one of the manager's nodes.
func (m *Manager) Usage(n *logical.Device) Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tenancies[n].usage
}
