package gpu

import (
	"cmp"
	"slices"

	"github.com/subband-dev/subband/gpu/internal/logical"
)

// route gives each item to the device that has its data, or else to the least loaded one.
func (p *Pool) route(items []*item) {
	workers := slices.DeleteFunc(slices.Clone(p.workers()), func(s *worker) bool { return s.node.Resting() })
	if len(workers) == 0 {
		workers = p.workers()
	}
	if len(workers) == 1 {
		var samples int64
		for _, it := range items {
			samples += it.samples
		}
		workers[0].load.Add(samples)
		workers[0].accept(items)
		return
	}
	shares := map[*worker][]*item{}
	for _, it := range items {
		s := p.choose(workers, it)
		shares[s] = append(shares[s], it)
	}
	for s, share := range shares {
		s.accept(share)
	}
}

// choose adds the item to the load of the worker that it returns.
func (p *Pool) choose(workers []*worker, it *item) *worker {
	var wanted key
	var resident *logical.Device
	if len(it.units) > 0 {
		wanted = it.units[0].key
	} else if extracts := it.window.extracts; len(extracts) > 0 {
		resident = p.slots().Home(extracts[0].array, extracts[0].bytes)
	}
	// An item that has failed tries its luck elsewhere.
	workers = slices.DeleteFunc(slices.Clone(workers), func(s *worker) bool { return s == it.failedOn })

	c := it.job.call
	c.mu.Lock()
	defer c.mu.Unlock()
	best := slices.MinFunc(workers, func(a, b *worker) int { return cmp.Compare(a.load.Load(), b.load.Load()) })
	if i := slices.IndexFunc(workers, func(s *worker) bool {
		return s.node == resident || wanted.id != "" && (s == c.homes[wanted] || s.cache.Has(wanted))
	}); i >= 0 {
		best = workers[i]
	}
	c.homes[wanted] = best
	best.load.Add(it.samples)
	return best
}
