package gpu

import (
	"cmp"
	"slices"

	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/shard"
)

// route gives each subtask to the device that has its data, or else to the least loaded one.
func (p *Pool) route(subtasks []*subtask) {
	workers := slices.DeleteFunc(slices.Clone(p.workers()), func(w *worker) bool { return w.device.BackingOff() })
	if len(workers) == 0 {
		workers = p.workers()
	}
	if len(workers) == 1 {
		var samples int64
		for _, sub := range subtasks {
			samples += sub.samples
		}
		workers[0].load.Add(samples)
		workers[0].accept(subtasks)
		return
	}
	shares := map[*worker][]*subtask{}
	for _, sub := range subtasks {
		w := p.choose(workers, sub)
		shares[w] = append(shares[w], sub)
	}
	for w, share := range shares {
		w.accept(share)
	}
}

// home is the device whose slots have the subtask's data, if any has.
func (sub *subtask) home(slots *shard.Manager) *logical.Device {
	switch {
	case sub.floats != nil:
		return slots.Home(sub.floats.array, sub.floats.bytes)
	case sub.section == nil:
		return nil
	}
	s := sub.section
	if len(s.decoded) > 0 {
		if kept := s.findKept(s.decoded[0]); kept != nil {
			return slots.Home(kept.array, kept.array.Data)
		}
	}
	if len(s.planes) > 0 || len(s.ranges) == 0 {
		return nil
	}
	return slots.Home(s.ranges[0].array, s.ranges[0].bytes)
}

// choose adds the subtask to the load of the worker that it returns.
func (p *Pool) choose(workers []*worker, sub *subtask) *worker {
	var wanted key
	if len(sub.units) > 0 {
		wanted = sub.units[0].key
	}
	resident := sub.home(p.slots())
	// A retry goes to another device.
	workers = slices.DeleteFunc(slices.Clone(workers), func(w *worker) bool { return w == sub.failedOn })

	c := sub.op.call
	c.mu.Lock()
	defer c.mu.Unlock()
	best := slices.MinFunc(workers, func(a, b *worker) int { return cmp.Compare(a.load.Load(), b.load.Load()) })
	if i := slices.IndexFunc(workers, func(w *worker) bool {
		if resident != nil {
			return w.device == resident
		}
		return wanted.id != "" && (w == c.routed[wanted] || w.cache.Has(wanted))
	}); i >= 0 {
		best = workers[i]
	}
	c.routed[wanted] = best
	best.load.Add(sub.samples)
	return best
}
