package cpu

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestDroppedArenasDoNotPileUp(t *testing.T) {
	const budget = 1 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // as if the collector never kept up
	heap := func() int {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	runtime.GC()
	pool, before := newArenaPool(budget), heap()
	defer pool.dropIdle()
	for i := range 40 {
		arena, err := pool.get(t.Context(), []int{budget / 3, budget / 8 * 7}[i%2]) // Neither fits beside the other, nor in its place.
		if err != nil {
			t.Fatal(err)
		}
		pool.put(arena)
	}
	if words := (heap() - before) / 4; words > 4*budget {
		t.Errorf("the heap has grown by %d words, with a budget of %d", words, budget)
	}
}
