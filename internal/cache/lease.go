package cache

import "errors"

// Outcome tells how a lease was served. A request of several leases reports the greatest.
type Outcome uint8

// A value that is used but not kept is a Bypass for all who share it.
const (
	Hit Outcome = iota
	Miss
	Bypass
)

func (o Outcome) String() string { return [...]string{"hit", "miss", "bypass"}[o] }

// Lease keeps a value alive until Release.
type Lease[K comparable, V any] struct {
	// MustBuild is set for the one holder who has to call Fill. To avoid deadlock, fill
	// every such lease before waiting for any other.
	MustBuild bool

	cache *Cache[K, V]
	entry *entry[K, V]
}

// Acquire leases key's value. Without keep, the value is the caller's alone and bypasses the cache.
func (c *Cache[K, V]) Acquire(key K, keep bool) Lease[K, V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil && keep {
		c.wake(e)
		e.leases++
		return Lease[K, V]{cache: c, entry: e}
	}
	e := &entry[K, V]{key: key, built: make(chan struct{}), leases: 1, listed: keep}
	if keep {
		c.entries[key] = e
	}
	return Lease[K, V]{MustBuild: true, cache: c, entry: e}
}

// Fill publishes the value, or the error that the present holders all get. An error is not kept.
func (l Lease[K, V]) Fill(value V, cost Cost, err error) {
	c, e := l.cache, l.entry
	c.mu.Lock()
	defer c.mu.Unlock()
	e.value, e.cost, e.err = value, cost, err
	if err != nil {
		c.drop(e)
	} else {
		e.admitted = c.admit(e)
	}
	close(e.built)
}

// Wait returns the value once it is built, and counts the outcome. Call it once.
func (l Lease[K, V]) Wait() (V, Outcome, error) {
	c, e := l.cache, l.entry
	<-e.built
	if e.err != nil {
		return e.value, Miss, e.err
	}
	outcome := Hit
	if !e.admitted {
		outcome = Bypass
	} else if l.MustBuild {
		outcome = Miss
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outcomes[outcome]++
	return e.value, outcome, nil
}

// Release ends the lease.
func (l Lease[K, V]) Release() {
	c, e := l.cache, l.entry
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.leases--; e.leases > 0 {
		return
	}
	if e.kept {
		c.rest(e)
	} else {
		c.drop(e)
	}
}

var errBuildPanicked = errors.New("building the cached value panicked")

// Get returns key's value, building it if need be. It holds no lease afterwards, so it suits
// values that the garbage collector frees.
func (c *Cache[K, V]) Get(key K, keep bool, build func() (V, Cost, error)) (V, Outcome, error) {
	if keep {
		if value, found := c.touch(key); found {
			return value, Hit, nil
		}
	}
	lease := c.Acquire(key, keep)
	defer lease.Release()
	if lease.MustBuild {
		func() {
			var value V
			var cost Cost
			err := errBuildPanicked
			defer func() { lease.Fill(value, cost, err) }()
			value, cost, err = build()
		}()
	}
	return lease.Wait()
}

// touch is a whole hit under one lock, which matters when all cores look up at once.
func (c *Cache[K, V]) touch(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	if e == nil || e.place == nil {
		return value, false
	}
	c.idle.MoveToBack(e.place)
	c.outcomes[Hit]++
	return e.value, true
}
