package cache

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
)

func TestMemoMatchesItsModel(t *testing.T) {
	type held struct {
		key   int
		bytes int64
	}
	for seed, budget := range []int64{160, math.MaxInt64} {
		r, m := rand.New(rand.NewPCG(3, uint64(seed))), NewMemo[int, int](budget)
		var kept []held // least recently used first
		want := Stats{HostBudget: budget}
		remove := func(i int) {
			want.HostBytes -= kept[i].bytes
			kept = slices.Delete(kept, i, i+1)
		}
		for range 3000 {
			next, keep := held{r.IntN(8), randomBytes(r, budget)}, r.IntN(10) > 0
			at := slices.IndexFunc(kept, func(h held) bool { return h.key == next.key })
			if at >= 0 && r.IntN(10) == 0 {
				m.Forget(func(key int) bool { return key == next.key })
				remove(at)
				continue
			}
			outcome := Bypass
			switch {
			case keep && at >= 0:
				outcome, next = Hit, kept[at]
				want.Hits++
				remove(at)
			case keep && next.bytes >= 0 && next.bytes <= budget:
				outcome = Miss
				want.Misses++
				for full := next.bytes > budget-want.HostBytes; full && max(next.bytes, budget/16) > budget-want.HostBytes; want.Evictions++ {
					remove(0)
				}
			default:
				want.Bypasses++
			}
			if outcome != Bypass {
				kept, want.HostBytes = append(kept, next), want.HostBytes+next.bytes
			}
			want.Entries = int64(len(kept))

			built := false
			v, got, err := m.Get(next.key, keep, func() (int, int64, error) {
				built = true
				return next.key, next.bytes, nil
			})
			if v != next.key || got != outcome || err != nil || built == (got == Hit) || m.Stats() != want {
				t.Fatalf("%+v gave %d as a %v, error %v, and %+v; want a %v and %+v", next, v, got, err, m.Stats(), outcome, want)
			}
		}
	}
}

func TestMemoKeepsNoFailure(t *testing.T) {
	m := NewMemo[int, int](10)
	if _, _, err := m.Get(1, true, func() (int, int64, error) { return 0, 5, errBuild }); !errors.Is(err, errBuild) {
		t.Errorf("got %v", err)
	}
	func() {
		defer func() { _ = recover() }()
		_, _, err := m.Get(1, true, func() (int, int64, error) { panic("no") })
		t.Errorf("the panic became %v", err)
	}()
	if v, outcome, err := m.Get(1, true, func() (int, int64, error) { return 7, 3, nil }); v != 7 || outcome != Miss || m.Stats().HostBytes != 3 {
		t.Errorf("afterwards: %d as a %v, error %v, %+v", v, outcome, err, m.Stats())
	}
}

func TestACrowdBuildsEachMemoOnce(t *testing.T) {
	m := NewMemo[int, int](1 << 20)
	var builds [500]atomic.Int32
	crowd(func(r *rand.Rand) {
		key := r.IntN(len(builds))
		v, _, _ := m.Get(key, true, func() (int, int64, error) {
			builds[key].Add(1)
			runtime.Gosched()
			return key, 1, nil
		})
		if times := builds[key].Load(); v != key || times != 1 {
			t.Errorf("key %d gave %d, after %d builds", key, v, times)
		}
	})
}

func TestACrowdKeepsAMemoWithinItsBudget(t *testing.T) {
	m := NewMemo[int, int](100)
	crowd(func(r *rand.Rand) {
		key, bytes := r.IntN(12), r.Int64N(40)
		v, _, _ := m.Get(key, true, func() (int, int64, error) {
			runtime.Gosched()
			return key, bytes, nil
		})
		if r.IntN(10) == 0 {
			m.Forget(func(k int) bool { return k%3 == key%3 })
		}
		if used := m.Stats().HostBytes; v != key || used < 0 || used > 100 {
			t.Errorf("key %d gave %d, with %d bytes held", key, v, used)
		}
	})
	m.Forget(func(int) bool { return true })
	if s := m.Stats(); s.Entries != 0 || s.HostBytes != 0 || s.Hits+s.Misses+s.Bypasses != 8000 {
		t.Errorf("emptied: %+v", s)
	}
}

func TestAWaiterBuildsForItselfWhenTheBuilderIsCancelled(t *testing.T) {
	m, building := NewMemo[int, int](100), make(chan struct{})
	go func() {
		_, _, _ = m.Get(1, true, func() (int, int64, error) {
			for close(building); m.clock.Load() < 2; { // until the waiter has found the entry
				runtime.Gosched()
			}
			return 0, 0, context.Canceled
		})
	}()
	<-building
	if value, _, err := m.Get(1, true, func() (int, int64, error) { return 7, 1, nil }); value != 7 || err != nil {
		t.Errorf("the waiter got %d, %v", value, err)
	}
}
