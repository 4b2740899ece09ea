package shard

import (
	"container/list"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/internal/storage/source"
)

// ErrGone reports an array without a source that was never made, was forgotten, or had its only copy on
// a device that failed. The caller has to make it again.
var ErrGone = errors.New("the array is not in memory")

type key struct {
	id        string
	form      Form
	data      source.Range
	made      bool           // it has no source
	anonymous *source.Source // stands in for a missing id
}

func (a Array) key() key {
	k := key{id: a.ID, form: a.Form, data: a.Data, made: a.Source == nil}
	if a.ID == "" {
		k.anonymous = a.Source
	}
	return k
}

// bytes returns where r lies in the array.
func (a Array) bytes(r source.Range) (span, error) {
	if r.Length < 0 || r.Offset < a.Data.Offset || r.Length > a.Data.End()-r.Offset {
		return span{}, fmt.Errorf("%d bytes from %d are outside the array's %d from %d", r.Length, r.Offset, a.Data.Length, a.Data.Offset)
	}
	return span{r.Offset - a.Data.Offset, r.End() - a.Data.Offset}, nil
}

// words is bytes, widened to whole words.
func (a Array) words(r source.Range) (span, error) {
	s, err := a.bytes(r)
	if s.size() == 0 {
		return span{}, err
	}
	return s.inWords(), nil
}

// A slot has any number of readers, or one writer.
type slot struct {
	key
	shards  map[int64]*shard // by index. One that is absent is still in the file, or is zero
	users   int
	writing bool
	dropped bool // it is no longer listed, and is freed by its last user
}

type shard struct {
	slot        *slot
	index, size int64 // size is in whole words
	writes      int
	replicas    []*replica // at most one on each node

	host      []byte // all of it, or nil
	spilledBy *tenancy
	place     *list.Element // in Manager.spilled
}

// replica is a shard's memory on one device.
type replica struct {
	shard   *shard
	session *logical.Session
	tenancy *tenancy
	at      device.Range
	filling sync.Mutex

	valid     spans // all or nothing for an array without a source
	pins      int
	place     *list.Element // in tenancy.free
	discarded bool          // it is freed when its last pin goes
}

func (sh *shard) whole() span { return span{0, sh.size} }

func (sh *shard) on(n *logical.Device) *replica {
	if sh != nil {
		for _, r := range sh.replicas {
			if r.session.Node() == n {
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
func (m *Manager) claim(a Array, write bool) (*slot, error) {
	k := a.key()
	sl := m.slots[k]
	switch {
	case write && (!k.made || k.id == ""):
		return nil, errors.New("only an array with an ID and no source can be written")
	case sl == nil && k.made && !write:
		return nil, ErrGone
	case sl == nil:
		// Room on the host is set aside now, so that the array can always give way on a device.
		if size := k.hostBytes(); !m.takeHost(size, nil) {
			return nil, &mem.ExceededError{What: "spilling an array", Needed: size, Available: m.hostLimit - m.hostUsed}
		}
		sl = &slot{key: k, shards: map[int64]*shard{}}
		m.slots[k] = sl
	case sl.writing || write && sl.users > 0:
		return nil, mem.ErrBusy
	}
	sl.users++
	sl.writing = write
	return sl, nil
}

// hostBytes is what the slot sets aside on the host.
func (k key) hostBytes() int64 {
	if !k.made {
		return 0
	}
	return span{0, k.data.Length}.inWords().end
}

func (m *Manager) unclaim(sl *slot) {
	sl.users--
	sl.writing = false
	if sl.users == 0 && (sl.dropped || sl.id == "" || !sl.made && len(sl.shards) == 0) {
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
	m.hostUsed -= sl.hostBytes()
}

// prune forgets a file's shard that is nowhere but in the file, and then its slot if that is empty.
func (m *Manager) prune(sh *shard) {
	sl := sh.slot
	if sl.made || sh.host != nil || len(sh.replicas) > 0 {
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
	delete(r.tenancy.replicas, r)
	r.shard.replicas = slices.DeleteFunc(r.shard.replicas, func(other *replica) bool { return other == r })
	r.unpin()
}

func (r *replica) pin() {
	if r.place != nil {
		r.tenancy.free.Remove(r.place)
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
		r.tenancy.usage.ResidentBytes -= r.at.Size
	} else {
		r.place = r.tenancy.free.PushBack(r)
	}
}
