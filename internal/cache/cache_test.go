package cache

import (
	"errors"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

var errBuild = errors.New("the build failed")

// value is what the tests cache, and the model's own entry.
type value struct {
	key, leases int
	cost        Cost
	freed       atomic.Int32
}

func newCache(budget Cost) *Cache[int, *value] {
	return New[int](budget, func(v *value) { v.freed.Add(1) })
}

// borrow leases key's value, which is built with that cost, or error, if it has to be.
func borrow(c *Cache[int, *value], key int, keep bool, cost Cost, err error) (release func(), _ *value, _ Outcome, _ error) {
	var l Lease[int, *value]
	c.Turn(func(t Turn[int, *value]) { l = t.Acquire(key, keep) })
	if l.MustBuild {
		runtime.Gosched()
		c.Turn(func(t Turn[int, *value]) { t.Fill(l, &value{key: key, cost: cost}, cost, err) })
	}
	v, outcome, err := l.Wait()
	return func() { c.Turn(func(t Turn[int, *value]) { t.Release(l) }) }, v, outcome, err
}

// model is the plain way to do what a Cache does, in arithmetic that cannot overflow.
type model struct {
	budget Cost
	kept   []*value // by their last release
	stats  Stats
}

func (m *model) fits(cost Cost, counts func(*value) bool) bool {
	host, device := big.NewInt(cost.Host), big.NewInt(cost.Device)
	for _, v := range m.kept {
		if counts(v) {
			host.Add(host, big.NewInt(v.cost.Host))
			device.Add(device, big.NewInt(v.cost.Device))
		}
	}
	return min(cost.Host, cost.Device) >= 0 && host.Cmp(big.NewInt(m.budget.Host)) <= 0 && device.Cmp(big.NewInt(m.budget.Device)) <= 0
}

func (m *model) evict() bool {
	i := slices.IndexFunc(m.kept, func(v *value) bool { return v.leases == 0 })
	if i >= 0 {
		m.kept = slices.Delete(m.kept, i, i+1)
		m.stats.Evictions++
	}
	return i >= 0
}

// serve takes the value that the cache gave, which is new unless it is a hit.
func (m *model) serve(v *value, keep bool) Outcome {
	v.leases++
	switch {
	case keep && slices.ContainsFunc(m.kept, func(kept *value) bool { return kept.key == v.key }):
		m.stats.Hits++
		return Hit
	case !keep || !m.fits(v.cost, func(v *value) bool { return v.leases > 0 }):
		m.stats.Bypasses++
		return Bypass
	}
	for !m.fits(v.cost, func(*value) bool { return true }) {
		m.evict()
	}
	m.kept = append(m.kept, v)
	m.stats.Misses++
	return Miss
}

func (m *model) release(v *value) {
	v.leases--
	if i := slices.Index(m.kept, v); i >= 0 {
		m.kept = append(slices.Delete(m.kept, i, i+1), v)
	}
}

func (m *model) check(t *testing.T, c *Cache[int, *value], built map[*value]bool) {
	t.Helper()
	want, costs := m.stats, map[int]Cost{}
	want.Entries, want.HostBudget, want.DeviceBudget = int64(len(m.kept)), m.budget.Host, m.budget.Device
	for _, v := range m.kept {
		want.HostBytes, want.DeviceBytes, costs[v.key] = want.HostBytes+v.cost.Host, want.DeviceBytes+v.cost.Device, v.cost
	}
	if got := c.Stats(); got != want || !maps.Equal(maps.Collect(c.Costs()), costs) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	for v := range built {
		if gone := v.leases == 0 && !slices.Contains(m.kept, v); v.freed.Load() > 1 || gone != (v.freed.Load() == 1) {
			t.Fatalf("value %d has %d leases and was freed %d times", v.key, v.leases, v.freed.Load())
		}
	}
}

// randomBytes is mostly a fair part of the budget, and sometimes absurd.
func randomBytes(r *rand.Rand, budget int64) int64 {
	if r.IntN(8) == 0 {
		return []int64{0, budget, math.MaxInt64, -1, math.MinInt64}[r.IntN(5)]
	}
	return r.Int64N(budget / 2)
}

func TestCacheMatchesItsModel(t *testing.T) {
	type loan struct {
		*value
		release func()
	}
	for seed, budget := range []Cost{{100, 1000}, {math.MaxInt64, math.MaxInt64}, {math.MaxInt64 - 1, 10}} {
		r, c, m := rand.New(rand.NewPCG(1, uint64(seed))), newCache(budget), model{budget: budget}
		built := map[*value]bool{}
		var loans []loan
		for range 2000 {
			key := r.IntN(8)
			switch move := r.IntN(20); {
			case move == 0:
				c.Forget(func(k int) bool { return k == key })
				m.kept = slices.DeleteFunc(m.kept, func(v *value) bool { return v.key == key })
			case move == 1:
				if got, want := c.Evict(), m.evict(); got != want {
					t.Fatalf("evicted: %v, want %v", got, want)
				}
			case move == 2 && !c.Has(key):
				release, _, _, err := borrow(c, key, true, Cost{}, errBuild)
				if !errors.Is(err, errBuild) || c.Has(key) {
					t.Fatalf("a failed build gave %v, or was kept", err)
				}
				release()
			case move < 12 && len(loans) > 0:
				i := r.IntN(len(loans))
				loans[i].release()
				m.release(loans[i].value)
				loans = slices.Delete(loans, i, i+1)
			case !slices.ContainsFunc(loans, func(l loan) bool { return l.key == key && !slices.Contains(m.kept, l.value) }):
				keep := r.IntN(10) > 0
				release, v, got, err := borrow(c, key, keep, Cost{randomBytes(r, budget.Host), randomBytes(r, budget.Device)}, nil)
				if want := m.serve(v, keep); err != nil || got != want || v.key != key || built[v] != (want == Hit) {
					t.Fatalf("key %d gave %+v as a %v, want a %v; error %v", key, v, got, want, err)
				}
				built[v], loans = true, append(loans, loan{v, release})
			}
			m.check(t, c, built)
		}
		if s := m.stats; min(s.Hits, s.Misses, s.Bypasses, s.Evictions) < 20 {
			t.Errorf("too few of some outcome: %+v", s)
		}
	}
}

func TestAValueOverBudgetIsSharedWhileItIsLeased(t *testing.T) {
	c := newCache(Cost{10, 10})
	releaseFirst, first, _, _ := borrow(c, 1, true, Cost{Device: 11}, nil)
	releaseSecond, second, outcome, _ := borrow(c, 1, true, Cost{Device: 11}, nil)
	releaseFirst()
	if second != first || outcome != Bypass || first.freed.Load() != 0 {
		t.Errorf("the second lease has %+v as a %v", second, outcome)
	}
	if releaseSecond(); first.freed.Load() != 1 || c.Has(1) {
		t.Error("it outlived its leases")
	}
}

// crowd has several goroutines make many moves each.
func crowd(move func(r *rand.Rand)) {
	var running sync.WaitGroup
	for seed := range uint64(8) {
		running.Go(func() {
			r := rand.New(rand.NewPCG(2, seed))
			for range 1000 {
				move(r)
			}
		})
	}
	running.Wait()
}

func TestACrowdNeverSeesAFreedValue(t *testing.T) {
	c := newCache(Cost{100, 100})
	var seen sync.Map
	crowd(func(r *rand.Rand) {
		key := r.IntN(12)
		release, v, _, _ := borrow(c, key, true, Cost{r.Int64N(40), r.Int64N(40)}, nil)
		defer release()
		seen.Store(v, true)
		if r.IntN(20) == 0 {
			c.Forget(func(k int) bool { return k == key })
		}
		if s := c.Stats(); v.key != key || v.freed.Load() != 0 || max(s.HostBytes, s.DeviceBytes) > 100 {
			t.Errorf("key %d has %+v, with %+v", key, v, s)
		}
	})
	c.Forget(func(int) bool { return true })
	for v := range seen.Range {
		if times := v.(*value).freed.Load(); times != 1 {
			t.Fatalf("a value was freed %d times", times)
		}
	}
}
