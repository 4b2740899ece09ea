package cpu

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
)

var interactive = shared.interactive

func TestTheFirstJobsErrorWinsThoughItComesLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := errors.New("first")
		err := inParallel(t.Context(), 100, 2, func(i int) error {
			switch i {
			case 0:
				synctest.Wait()
				return first
			case 1:
				return errors.New("second")
			}
			t.Errorf("job %d started after a failure", i)
			return nil
		})
		if !errors.Is(err, first) {
			t.Errorf("got %v", err)
		}
	})
}

func TestPanicsBecomeErrors(t *testing.T) {
	err := inParallel(t.Context(), 8, 4, func(int) error { return interactive.onCore(t.Context(), func() error { panic("out of range") }) })
	if err == nil || !strings.Contains(err.Error(), "out of range") {
		t.Errorf("got %v", err)
	}
	nothingIsHeld(t)
}

func TestCallersShareTheCores(t *testing.T) {
	var running, done atomic.Int64
	job := func(int) error {
		if n := running.Add(1); n > int64(coreCount) {
			t.Errorf("%d jobs run on %d cores", n, coreCount)
		}
		runtime.Gosched()
		running.Add(-1)
		done.Add(1)
		return nil
	}
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			if err := interactive.onCore(t.Context(), func() error { return interactive.onFreeCores(t.Context(), 50, job) }); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if done.Load() != 20*50 {
		t.Errorf("%d jobs ran", done.Load())
	}
}

// The jobs wait for each other, so this ends only if each has a core.
func TestAUnitGetsEveryCoreIfLargeOrAlone(t *testing.T) {
	for words, units := range map[int]int64{smallUnit: 1, smallUnit + 1: int64(coreCount)} {
		var started sync.WaitGroup
		started.Add(coreCount)
		job := func(int) error {
			started.Done()
			started.Wait()
			return nil
		}
		e := execution{run: &run{lane: interactive}, unit: &plan.Unit{CoefficientWords: words}}
		interactive.executing.Add(units)
		check(t, interactive.onCore(t.Context(), func() error { return e.spread(t.Context(), coreCount, job) }))
		interactive.executing.Add(-units)
		nothingIsHeld(t)
	}
}

func TestSmallUnitsAmongManyKeepToTheirCores(t *testing.T) {
	interactive.executing.Add(int64(coreCount))
	defer interactive.executing.Add(-int64(coreCount))
	e := execution{run: &run{lane: interactive}, unit: &plan.Unit{CoefficientWords: smallUnit}}
	check(t, interactive.onCore(t.Context(), func() error {
		return e.spread(t.Context(), 50, func(int) error {
			if !interactive.cores.TryAcquire(int64(coreCount - 1)) {
				return errors.New("a second core was taken")
			}
			interactive.cores.Release(int64(coreCount - 1))
			return nil
		})
	}))
}

func nothingIsHeld(t *testing.T) {
	t.Helper()
	if !interactive.cores.TryAcquire(int64(coreCount)) {
		t.Fatal("a core is still held")
	}
	interactive.cores.Release(int64(coreCount))
	if !interactive.arenas.room.TryAcquire(int64(interactive.arenas.budget)) {
		t.Fatal("an arena is still held")
	}
	interactive.arenas.room.Release(int64(interactive.arenas.budget))
}

func TestArenasStayWithinTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newArenaPool(100_000)
		get := func(words int) ([]int32, error) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return pool.get(ctx, words)
		}
		held := func() int {
			pool.mutex.Lock()
			defer pool.mutex.Unlock()
			return pool.held
		}
		first, _ := get(60_000)
		if _, err := get(60_000); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a second arena beyond the budget: %v", err)
		}
		pool.put(first)
		again, _ := get(50_000)
		if len(again) != 50_000 || &again[0] != &first[0] {
			t.Error("the idle arena was not reused")
		}
		pool.put(again)
		for _, words := range []int{90_000, 290_000, 10} {
			arena, err := get(words)
			if err != nil || held() > max(pool.budget, cap(arena)) {
				t.Fatalf("%d words: %v, with %d held", words, err, held())
			}
			if pool.put(arena); held() > pool.budget {
				t.Fatalf("%d words stay idle", held())
			}
		}
		if _, err := get(overdraft*pool.budget + 1); fault.CodeOf(err) != fault.TooLarge {
			t.Errorf("more than the largest arena: %v", err)
		}
		time.Sleep(2 * arenaLinger) // on the bubble's clock
		if held() != 0 {
			t.Errorf("%d words outlast their use", held())
		}
	})
}
