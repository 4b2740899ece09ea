package cache

// Lease keeps a value alive until Release.
type Lease[K comparable, V any] struct {
	// MustBuild is set for the one holder who has to call Fill. To avoid deadlock, fill
	// every such lease before waiting for any other.
	MustBuild bool

	cache *Cache[K, V]
	entry *entry[K, V]
}

// Turn is one holding of the cache's lock, in which to deal with many leases.
type Turn[K comparable, V any] struct{ cache *Cache[K, V] }

// Turn calls do under the lock. do must not wait, nor use the cache but through its Turn.
func (c *Cache[K, V]) Turn(do func(Turn[K, V])) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do(Turn[K, V]{c})
}

// Acquire leases key's value. Without keep, the value is the caller's alone and bypasses the cache.
func (t Turn[K, V]) Acquire(key K, keep bool) Lease[K, V] {
	c := t.cache
	if e := c.entries[key]; e != nil && keep {
		c.wake(e)
		e.leases++
		return Lease[K, V]{cache: c, entry: e}
	}
	e := &entry[K, V]{key: key, leases: 1, listed: keep}
	e.building.Add(1)
	if keep {
		c.entries[key] = e
	}
	return Lease[K, V]{MustBuild: true, cache: c, entry: e}
}

// Fill publishes the value, or the error that the present holders all get. An error is not kept.
func (t Turn[K, V]) Fill(l Lease[K, V], value V, cost Cost, err error) {
	e := l.entry
	e.value, e.cost, e.err = value, cost, err
	if err != nil {
		t.cache.drop(e)
	} else {
		e.admitted = t.cache.admit(e)
	}
	e.building.Done()
}

// Release ends the lease.
func (t Turn[K, V]) Release(l Lease[K, V]) {
	e := l.entry
	if e.leases--; e.leases > 0 {
		return
	}
	if e.kept {
		t.cache.rest(e)
	} else {
		t.cache.drop(e)
	}
}

// Wait returns the value once it is built, and counts the outcome. Call it once, outside any Turn.
func (l Lease[K, V]) Wait() (V, Outcome, error) {
	e, outcome := l.entry, Hit
	e.building.Wait()
	switch {
	case e.err != nil:
		return e.value, Miss, e.err
	case !e.admitted:
		outcome = Bypass
	case l.MustBuild:
		outcome = Miss
	}
	return e.value, l.cache.outcomes.count(outcome), nil
}
