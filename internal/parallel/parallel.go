// Package parallel spreads a loop over the cores.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// For calls do for each of 0 to n-1, and returns when all are done. A panic in do is raised in the caller.
func For(n int, do func(i int)) { run(n, runtime.GOMAXPROCS(0), do) }

// Together is For with a goroutine for each step. It suits steps that mostly wait.
func Together(n int, do func(i int)) { run(n, n, do) }

func run(n, goroutines int, do func(i int)) {
	if n == 1 {
		do(0)
		return
	}
	var next atomic.Int64
	var failure atomic.Pointer[string]
	work := func() {
		defer func() {
			if cause := recover(); cause != nil {
				failure.CompareAndSwap(nil, new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
			}
		}()
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	var others sync.WaitGroup
	for range min(n, goroutines) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	if cause := failure.Load(); cause != nil {
		panic(*cause)
	}
}

// Guard calls do and turns a panic into an error, so that one file cannot end the process.
func Guard(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}

// Spans calls do for consecutive spans of 0 to n-1, each grain long or the last. It suits steps too short
// to be worth a core each.
func Spans(n, grain int, do func(first, end int)) {
	For((n+grain-1)/grain, func(i int) { do(i*grain, min((i+1)*grain, n)) })
}
