// Package cache is an LRU of values that are costly to build, with one budget for host bytes and one
// for device bytes. A value is built once however many ask for it, and is never freed while leased.
package cache

import "sync"

// Cost is the memory that a value holds.
type Cost struct{ Host, Device int64 }

// within reports whether used+c fits budget, for used within budget, without overflowing.
func (c Cost) within(used, budget Cost) bool {
	return c.Host >= 0 && c.Device >= 0 && c.Host <= budget.Host-used.Host && c.Device <= budget.Device-used.Device
}

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	budget Cost
	free   func(V)

	mu        sync.Mutex
	entries   map[K]*entry[K, V]
	idle      entry[K, V] // heads a ring of the kept entries that nobody leases, least recently used first
	used      Cost        // by kept entries
	idleCost  Cost
	kept      int64
	evictions int64

	outcomes outcomes
}

type entry[K comparable, V any] struct {
	key      K
	building sync.WaitGroup // until value, err and admitted are set
	value    V
	err      error
	cost     Cost
	leases   int

	older, newer *entry[K, V] // in the idle ring. With container/list, each release would allocate under the lock

	listed   bool // in entries, so that later requests find it
	kept     bool // counted in used
	admitted bool // was kept when built
}

// New returns a cache that calls free, if not nil, on each value that it lets go. free must not use the cache.
func New[K comparable, V any](budget Cost, free func(V)) *Cache[K, V] {
	c := &Cache[K, V]{budget: budget, free: free, entries: map[K]*entry[K, V]{}}
	c.idle.older, c.idle.newer = &c.idle, &c.idle
	return c
}

// Has reports whether key's value is held or being built.
func (c *Cache[K, V]) Has(key K) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[key] != nil
}

// Forget drops the entries whose key matches. A leased one is freed when its last lease ends.
func (c *Cache[K, V]) Forget(match func(K) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, e := range c.entries {
		if match(key) {
			c.drop(e)
		}
	}
}

// Evict frees the least recently used value that nobody leases, and reports whether there was one.
func (c *Cache[K, V]) Evict() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.evict()
}

// Stats returns the counters.
func (c *Cache[K, V]) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.outcomes.stats()
	s.Evictions, s.Entries = c.evictions, c.kept
	s.HostBytes, s.DeviceBytes, s.HostBudget, s.DeviceBudget = c.used.Host, c.used.Device, c.budget.Host, c.budget.Device
	return s
}

func (c *Cache[K, V]) evict() bool {
	oldest := c.idle.newer
	if oldest == &c.idle {
		return false
	}
	c.evictions++
	c.drop(oldest)
	return true
}

// admit keeps e if evictions can make room for it, and otherwise evicts nothing.
func (c *Cache[K, V]) admit(e *entry[K, V]) bool {
	leased := Cost{c.used.Host - c.idleCost.Host, c.used.Device - c.idleCost.Device}
	if !e.listed || !e.cost.within(leased, c.budget) {
		return false
	}
	for !e.cost.within(c.used, c.budget) {
		c.evict()
	}
	e.kept = true
	c.kept++
	c.used = Cost{c.used.Host + e.cost.Host, c.used.Device + e.cost.Device}
	return true
}

func (c *Cache[K, V]) drop(e *entry[K, V]) {
	c.wake(e)
	if e.listed {
		e.listed = false
		delete(c.entries, e.key)
	}
	if e.kept {
		e.kept = false
		c.kept--
		c.used = Cost{c.used.Host - e.cost.Host, c.used.Device - e.cost.Device}
	}
	if e.leases == 0 && e.err == nil && c.free != nil {
		c.free(e.value)
	}
}

func (c *Cache[K, V]) rest(e *entry[K, V]) {
	e.older, e.newer = c.idle.older, &c.idle
	e.older.newer, e.newer.older = e, e
	c.idleCost = Cost{c.idleCost.Host + e.cost.Host, c.idleCost.Device + e.cost.Device}
}

func (c *Cache[K, V]) wake(e *entry[K, V]) {
	if e.older != nil {
		e.older.newer, e.newer.older = e.newer, e.older
		e.older, e.newer = nil, nil
		c.idleCost = Cost{c.idleCost.Host - e.cost.Host, c.idleCost.Device - e.cost.Device}
	}
}
