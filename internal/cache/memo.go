package cache

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
)

// Memo is an LRU of values in host memory, which the garbage collector frees and so need no leases.
// It takes a lock only to evict: with all cores looking up at once, one lock costs more than parsing.
type Memo[K comparable, V any] struct {
	budget   int64
	notes    sync.Map // of *note[V]
	evicting sync.Mutex

	clock, used, kept, evictions atomic.Int64
	outcomes                     outcomes
}

type note[V any] struct {
	once    sync.Once // sets the next four
	value   V
	err     error
	bytes   int64
	outcome Outcome // its builder's

	lastUse atomic.Int64
	state   atomic.Int32
}

// The states of a note. Only a kept one is counted in used.
const (
	building = iota
	kept
	dropped
)

// NewMemo returns a memo that holds at most this many bytes.
func NewMemo[K comparable, V any](budget int64) *Memo[K, V] { return &Memo[K, V]{budget: budget} }

var errBuildPanicked = errors.New("building the cached value panicked")

// Get returns key's value, which is built once however many ask. An error is not kept.
// Without keep, the value is the caller's alone.
func (m *Memo[K, V]) Get(key K, keep bool, build func() (value V, bytes int64, err error)) (V, Outcome, error) {
	if !keep {
		value, _, err := build()
		return value, m.outcomes.count(Bypass), err
	}
	found, ok := m.notes.Load(key)
	if !ok {
		found, _ = m.notes.LoadOrStore(key, new(note[V]))
	}
	n, builder := found.(*note[V]), false
	n.lastUse.Store(m.clock.Add(1))
	n.once.Do(func() {
		builder, n.err = true, errBuildPanicked
		defer m.admit(key, n)
		n.value, n.bytes, n.err = build()
	})
	switch {
	case !builder && errors.Is(n.err, context.Canceled): // The builder's caller has left, which ends its reads from a server.
		return m.Get(key, keep, build)
	case n.err != nil:
		return n.value, Miss, n.err
	case builder || n.outcome == Bypass:
		return n.value, m.outcomes.count(n.outcome), nil
	}
	return n.value, m.outcomes.count(Hit), nil
}

func (m *Memo[K, V]) admit(key K, n *note[V]) {
	n.outcome = Bypass
	if n.err != nil || !m.reserve(n.bytes) {
		m.drop(key, n)
	} else if n.state.CompareAndSwap(building, kept) {
		n.outcome = Miss
		m.kept.Add(1)
	} else { // forgotten meanwhile
		m.used.Add(-n.bytes)
	}
}

func (m *Memo[K, V]) reserve(bytes int64) bool {
	for bytes >= 0 && bytes <= m.budget {
		if used := m.used.Load(); bytes > m.budget-used {
			if !m.makeRoom(bytes) {
				break
			}
		} else if m.used.CompareAndSwap(used, used+bytes) {
			return true
		}
	}
	return false
}

// makeRoom frees a sixteenth of the budget at least, which pays for sorting the notes.
func (m *Memo[K, V]) makeRoom(bytes int64) bool {
	m.evicting.Lock()
	defer m.evicting.Unlock()
	fits := func(bytes int64) bool { return bytes <= m.budget-m.used.Load() }
	if fits(bytes) {
		return true
	}
	type candidate struct {
		key     K
		note    *note[V]
		lastUse int64
	}
	var candidates []candidate
	for key, found := range m.notes.Range {
		if n := found.(*note[V]); n.state.Load() == kept {
			candidates = append(candidates, candidate{key.(K), n, n.lastUse.Load()})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.lastUse, b.lastUse) })
	for _, c := range candidates {
		if fits(max(bytes, m.budget/16)) {
			break
		}
		m.drop(c.key, c.note)
		m.evictions.Add(1)
	}
	return len(candidates) > 0 || fits(bytes)
}

func (m *Memo[K, V]) drop(key K, n *note[V]) {
	m.notes.CompareAndDelete(key, n)
	if n.state.Swap(dropped) == kept {
		m.used.Add(-n.bytes)
		m.kept.Add(-1)
	}
}

// Forget drops the values whose key matches.
func (m *Memo[K, V]) Forget(match func(K) bool) {
	for key, n := range m.notes.Range {
		if match(key.(K)) {
			m.drop(key.(K), n.(*note[V]))
		}
	}
}

// Stats returns the counters.
func (m *Memo[K, V]) Stats() Stats {
	s := m.outcomes.stats()
	s.Evictions, s.Entries, s.HostBytes, s.HostBudget = m.evictions.Load(), m.kept.Load(), m.used.Load(), m.budget
	return s
}

// Costs lists what each kept value holds.
func (m *Memo[K, V]) Costs() iter.Seq2[K, Cost] {
	return func(yield func(K, Cost) bool) {
		for key, found := range m.notes.Range {
			if n := found.(*note[V]); n.state.Load() == kept && !yield(key.(K), Cost{Host: n.bytes}) {
				return
			}
		}
	}
}
