package main

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"strconv"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/plan"
)

// A trial makes one request for each of some files.
type trial struct {
	engine   *engine.Engine
	requests []engine.Request
	rounds   int
}

func (set *fileSet) trial(e *engine.Engine, backend engine.Backend, rounds int) trial {
	t := trial{engine: e, rounds: rounds}
	for _, input := range set.inputs {
		t.requests = append(t.requests, engine.Request{Input: input, Backend: backend, Options: plan.Options{Raw: true}})
	}
	return t
}

// with gives a trial whose requests are changed.
func (t trial) with(change func(*engine.Request)) trial {
	t.requests = append([]engine.Request(nil), t.requests...)
	for i := range t.requests {
		change(&t.requests[i])
	}
	return t
}

type pass struct {
	device       string
	samples, sum int64
	took         time.Duration
}

// pass answers every request, and checks that each was served from the cache as wanted.
func (t trial) pass(ctx context.Context, wantCache string) (pass, error) {
	runtime.GC() // the garbage of loading files and of earlier passes is not this one's cost
	start := time.Now()
	results := t.engine.Run(ctx, t.engine.Prepare(t.requests...))
	p := pass{took: time.Since(start)}
	for i, result := range results {
		if result.Err != nil {
			return pass{}, fmt.Errorf("file %d: %w", i, result.Err)
		}
		if result.Cache.String() != wantCache && t.requests[i].Backend != engine.Auto { // which may change backends
			return pass{}, fmt.Errorf("file %d was a cache %s, not a %s", i, result.Cache, wantCache)
		}
		p.device = result.Device
		for _, band := range result.Aggregates.Statistics().Bands {
			sum, err := strconv.ParseInt(*band.SumExact, 10, 64)
			if err != nil {
				return pass{}, err
			}
			p.samples, p.sum = p.samples+band.Count, p.sum+sum
		}
	}
	return p, nil
}

// coldThenWarm empties the caches and makes two passes, calling after with each.
func (t trial) coldThenWarm(ctx context.Context, after func(p pass, warm bool) error) error {
	t.engine.ForgetAll()
	for _, wantCache := range []string{"miss", "hit"} {
		p, err := t.pass(ctx, wantCache)
		if err != nil {
			return err
		}
		if err := after(p, wantCache == "hit"); err != nil {
			return err
		}
	}
	return nil
}

type timing struct {
	pass
	cold, warm time.Duration
}

// time gives the best of the rounds, after one that opens the device, compiles kernels and makes buffers.
// Every pass must give the same sum.
func (t trial) time(ctx context.Context) (timing, error) {
	best := timing{cold: math.MaxInt64, warm: math.MaxInt64}
	for round := range t.rounds + 1 {
		err := t.coldThenWarm(ctx, func(p pass, warm bool) error {
			if p.device == best.device && p.sum != best.sum {
				return fmt.Errorf("the samples sum to %d, and before to %d", p.sum, best.sum)
			}
			if best.pass = p; round > 0 && warm {
				best.warm = min(best.warm, p.took)
			} else if round > 0 {
				best.cold = min(best.cold, p.took)
			}
			return nil
		})
		if err != nil {
			return timing{}, err
		}
	}
	return best, nil
}
