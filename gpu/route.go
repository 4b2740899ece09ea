package gpu

import (
	"cmp"
	"slices"

	"github.com/subband-dev/subband/gpu/internal/logical"
)

// route gives each item to the device that has its data, or else to the least loaded one.
func (p *Pool) route(items []*item) {
	stations := slices.DeleteFunc(slices.Clone(p.stations()), func(s *station) bool { return s.node.Resting() })
	if len(stations) == 0 {
		stations = p.stations()
	}
	if len(stations) == 1 {
		var samples int64
		for _, it := range items {
			samples += it.samples
		}
		stations[0].load.Add(samples)
		stations[0].accept(items)
		return
	}
	shares := map[*station][]*item{}
	for _, it := range items {
		s := p.choose(stations, it)
		shares[s] = append(shares[s], it)
	}
	for s, share := range shares {
		s.accept(share)
	}
}

// choose adds the item to the load of the station that it returns.
func (p *Pool) choose(stations []*station, it *item) *station {
	var wanted key
	var resident *logical.Node
	if len(it.units) > 0 {
		wanted = it.units[0].key
	} else if extracts := it.window.extracts; len(extracts) > 0 {
		resident = p.slots().Home(extracts[0].array, extracts[0].bytes)
	}
	// An item that has failed tries its luck elsewhere.
	stations = slices.DeleteFunc(slices.Clone(stations), func(s *station) bool { return s == it.failedOn })

	c := it.job.call
	c.mu.Lock()
	defer c.mu.Unlock()
	best := slices.MinFunc(stations, func(a, b *station) int { return cmp.Compare(a.load.Load(), b.load.Load()) })
	if i := slices.IndexFunc(stations, func(s *station) bool {
		return s.node == resident || wanted.id != "" && (s == c.homes[wanted] || s.cache.Has(wanted))
	}); i >= 0 {
		best = stations[i]
	}
	c.homes[wanted] = best
	best.load.Add(it.samples)
	return best
}
