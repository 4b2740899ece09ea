package cache

import "iter"

// Costs yields the key and the cost of each value that is kept. The loop's body must not use the cache.
func (c *Cache[K, V]) Costs() iter.Seq2[K, Cost] {
	return func(yield func(K, Cost) bool) {
		c.mu.Lock()
		defer c.mu.Unlock()
		for key, e := range c.entries {
			if e.kept && !yield(key, e.cost) {
				return
			}
		}
	}
}
