package shard

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Upload writes data from that offset on to an array without a source. A new array starts as zeros, and its
// shards are dealt over the devices. Upload does not wait for the copies.
//
// Like Download, Clone and Shift, it waits while a slot or the devices' memory is busy. A write that
// fails part of the way drops its array.
func (m *Manager) Upload(ctx context.Context, a Array, offset int64, data []byte) error {
	written, err := a.bytes(source.Range{Offset: offset, Length: int64(len(data))})
	if err != nil {
		return err
	}
	return m.writing(ctx, a, nil, func(target, _ *slot) error {
		return m.eachShard(written, func(index int64, part span) error {
			content := data[index*m.shardBytes+part.start-written.start:][:part.size()]
			return m.withShards(ctx, func(r []*replica) error { return m.write(r[0], a, part, content) }, place{target, index})
		})
	})
}

// write replaces a part of a pinned replica.
func (m *Manager) write(r *replica, a Array, part span, content []byte) error {
	words := part.inWords()
	if part != r.shard.whole() {
		if err := m.fill(r, a, words); err != nil {
			return err
		}
	}
	if words != part { // the device copies whole words
		widened := make([]byte, words.size())
		if err := errors.Join(fetch(r, words.start, widened[:4]), fetch(r, words.end-4, widened[words.size()-4:])); err != nil {
			return err
		}
		copy(widened[part.start-words.start:], content)
		content = widened
	}
	if err := m.send(r, spans{words}, fromBytes(content, words.start)); err != nil {
		return err
	}
	m.changed(r)
	return nil
}

// changed makes r its shard's only copy.
func (m *Manager) changed(r *replica) {
	m.mu.Lock()
	defer m.mu.Unlock()
	sh := r.shard
	sh.writes++
	r.valid = spans{sh.whole()}
	m.dropHostCopy(sh)
	for _, other := range slices.Clone(sh.replicas) {
		if other != r {
			m.discard(other)
		}
	}
}

// Download fills to with an array's bytes from that offset on, as the devices hold them.
func (m *Manager) Download(ctx context.Context, a Array, offset int64, to []byte) error {
	wanted, err := a.bytes(source.Range{Offset: offset, Length: int64(len(to))})
	if err != nil {
		return err
	}
	var sl *slot
	if err := m.claimWhenFree(ctx, func() (err error) {
		sl, err = m.claim(a, false)
		return err
	}); err != nil {
		return err
	}
	defer m.finish(sl, false)
	return m.read(ctx, sl, a, wanted, to)
}

func (m *Manager) read(ctx context.Context, sl *slot, a Array, wanted span, to []byte) error {
	return m.eachShard(wanted, func(index int64, part span) error {
		return m.withShards(ctx, func(r []*replica) error {
			if err := m.fill(r[0], a, part.inWords()); err != nil {
				return err
			}
			return fetch(r[0], part.start, to[index*m.shardBytes+part.start-wanted.start:][:part.size()])
		}, place{sl, index})
	})
}

func (m *Manager) eachShard(s span, transfer func(index int64, part span) error) error {
	parts := maps.Collect(s.cut(m.shardBytes))
	first := s.start / m.shardBytes
	return overlap(len(parts), func(i int) error { return transfer(first+int64(i), parts[first+int64(i)]) })
}

// writing calls do with the target's slot to itself, and with the origin's, if there is one, for reading.
func (m *Manager) writing(ctx context.Context, target Array, origin *Array, do func(target, origin *slot) error) (err error) {
	var to, from *slot
	if err := m.claimWhenFree(ctx, func() (err error) {
		if origin != nil {
			if from, err = m.claim(*origin, false); err != nil {
				return err
			}
		}
		if to, err = m.claim(target, true); err != nil && origin != nil {
			m.unclaim(from)
		}
		return err
	}); err != nil {
		return err
	}
	if origin != nil {
		defer m.finish(from, false)
	}
	defer func() { m.finish(to, err != nil) }()
	return do(to, from)
}

func (m *Manager) claimWhenFree(ctx context.Context, claim func() error) error {
	return whenFree(ctx, func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		return claim()
	})
}

func (m *Manager) finish(sl *slot, spoilt bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if spoilt {
		m.drop(sl)
	}
	m.unclaim(sl)
}

const busyRetry = 500 * time.Microsecond

func whenFree(ctx context.Context, try func() error) error {
	for ctx.Err() == nil {
		if err := try(); !errors.Is(err, mem.ErrBusy) {
			return err
		}
		time.Sleep(busyRetry)
	}
	return ctx.Err()
}

// withShards calls do with pinned replicas of the shards, all on one device.
func (m *Manager) withShards(ctx context.Context, do func([]*replica) error, places ...place) error {
	if len(m.nodes) == 0 {
		return errors.New("there is no device")
	}
	return whenFree(ctx, func() error {
		n := m.choose(places)
		s, err := n.Acquire()
		if err != nil {
			return err
		}
		defer s.Release()
		replicas, err := m.pin(s, places...)
		if err == nil {
			err = do(replicas)
			m.unpin(replicas...)
		}
		if broken := s.Device.Broken(); broken != nil && !s.Retired() {
			n.Report(broken)
		}
		return err
	})
}

// choose returns the node that has the first of the shards that any has, or else the next in turn.
func (m *Manager) choose(places []place) *logical.Device {
	m.mu.Lock()
	for _, p := range places {
		if sh := p.slot.shards[p.index]; sh != nil && len(sh.replicas) > 0 {
			defer m.mu.Unlock()
			return sh.replicas[0].session.Node()
		}
	}
	m.turn++
	turn := m.turn
	m.mu.Unlock()
	for i := range m.nodes {
		if n := m.nodes[(turn+i)%len(m.nodes)]; !n.Resting() {
			return n
		}
	}
	return m.nodes[turn%len(m.nodes)]
}
