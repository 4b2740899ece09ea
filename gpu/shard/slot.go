package shard

import (
	"container/list"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/internal/storage/source"
)

// ErrGone reports an array without a source that is not, or no longer, whole on the device.
var ErrGone = errors.New("the array is not on the device")

type key struct {
	id        string
	data      source.Range
	written   bool           // by a device, so that it has no source
	anonymous *source.Source // stands in for a missing id
}

func (a Array) key() key {
	k := key{id: a.ID, data: a.Data, written: a.Source == nil}
	if a.ID == "" {
		k.anonymous = a.Source
	}
	return k
}

// words returns where r lies in the array, widened to whole words.
func (a Array) words(r source.Range) (span, error) {
	switch {
	case r.Length < 0 || r.Offset < a.Data.Offset || r.Length > a.Data.End()-r.Offset:
		return span{}, fmt.Errorf("%d bytes from %d are outside the array's %d from %d", r.Length, r.Offset, a.Data.Length, a.Data.Offset)
	case r.Length == 0:
		return span{}, nil
	}
	return span{r.Offset - a.Data.Offset, r.End() - a.Data.Offset}.inWords(), nil
}

type slot struct {
	key
	shards  map[int64]*shard // by index; only those on a device or spilled
	users   int
	dropped bool // it is no longer listed, and is freed by its last user
}

type shard struct {
	slot        *slot
	index, size int64      // size is in whole words
	replicas    []*replica // at most one on each device

	host      []byte // all of it, or nil
	spilledBy *residency
	place     *list.Element // in Manager.spilled
}

// replica is a shard's memory on one device.
type replica struct {
	shard     *shard
	session   *logical.Session
	residency *residency
	at        device.Range
	filling   sync.Mutex

	valid     spans
	pins      int
	place     *list.Element // in residency.free
	discarded bool          // it is freed when its last pin goes
}

func (sh *shard) whole() span { return span{0, sh.size} }

func (sh *shard) on(d *logical.Device) *replica {
	if sh != nil {
		for _, r := range sh.replicas {
			if r.session.Owner == d {
				return r
			}
		}
	}
	return nil
}

func (r *replica) complete() bool { return r.valid.size() == r.shard.size }

func (r *replica) slice(part span) device.Range { return r.at.Slice(part.start, part.size()) }

// The rest of this file runs under m.mu.

// claim adds a user to the array's slot, until unclaim.
func (m *Manager) claim(a Array) *slot {
	k := a.key()
	if m.slots[k] == nil {
		m.slots[k] = &slot{key: k, shards: map[int64]*shard{}}
	}
	m.slots[k].users++
	return m.slots[k]
}

func (m *Manager) unclaim(sl *slot) {
	sl.users--
	if sl.users == 0 && (sl.dropped || sl.id == "" || len(sl.shards) == 0) {
		m.drop(sl)
	}
}

func (m *Manager) drop(sl *slot) {
	if !sl.dropped {
		sl.dropped = true
		delete(m.slots, sl.key)
	}
	if sl.users > 0 {
		return
	}
	for _, sh := range sl.shards {
		m.dropHostCopy(sh)
		for len(sh.replicas) > 0 {
			m.discard(sh.replicas[0])
		}
	}
}

// prune forgets a shard that is neither on a device nor spilled, and then its slot if that is empty.
func (m *Manager) prune(sh *shard) {
	sl := sh.slot
	if sh.host != nil || len(sh.replicas) > 0 {
		return
	}
	delete(sl.shards, sh.index)
	if len(sl.shards) == 0 && sl.users == 0 && !sl.dropped {
		m.drop(sl)
	}
}

func (m *Manager) discard(r *replica) {
	r.pin()
	r.discarded = true
	delete(r.residency.replicas, r)
	r.shard.replicas = slices.DeleteFunc(r.shard.replicas, func(other *replica) bool { return other == r })
	r.unpin()
}

func (r *replica) count(bytes int64) {
	r.residency.usage.ResidentBytes += bytes
	if r.shard.slot.written {
		r.residency.written += bytes
	}
}

func (r *replica) pin() {
	if r.place != nil {
		r.residency.free.Remove(r.place)
		r.place = nil
	}
	r.pins++
}

func (r *replica) unpin() {
	if r.pins--; r.pins > 0 {
		return
	}
	if r.discarded {
		r.session.Heap.Free(r.at)
		r.count(-r.at.Size)
	} else {
		r.place = r.residency.free.PushBack(r)
	}
}
