package main

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/plan"
)

type timing struct {
	device     string
	samples    int64
	cold, warm time.Duration
}

type pass struct {
	device       string
	samples, sum int64
	took         time.Duration
}

// decodeAll takes the statistics of every file, and checks that each was served from the cache as wanted.
func decodeAll(ctx context.Context, e *engine.Engine, set *fileSet, backend engine.Backend, wantCache string) (pass, error) {
	requests := make([]engine.Request, len(set.inputs))
	for i, input := range set.inputs {
		requests[i] = engine.Request{Input: input, Backend: backend, Options: plan.Options{Raw: true}}
	}
	runtime.GC() // the garbage of loading files and of earlier passes is not this one's cost
	start := time.Now()
	results := e.Run(ctx, requests)
	p := pass{took: time.Since(start)}
	for i, result := range results {
		if result.Err != nil {
			return pass{}, fmt.Errorf("%s: %w", set.paths[i], result.Err)
		}
		if result.Cache != wantCache {
			return pass{}, fmt.Errorf("%s was a cache %s, not a %s", set.paths[i], result.Cache, wantCache)
		}
		p.device = result.Device
		for _, band := range result.Moments {
			p.samples, p.sum = p.samples+band.Count, p.sum+band.Sum.Big().Int64()
		}
	}
	return p, nil
}

// coldThenWarm empties the caches and decodes twice, calling after with each pass.
func coldThenWarm(ctx context.Context, e *engine.Engine, set *fileSet, backend engine.Backend, after func(p pass, warm bool) error) error {
	e.ForgetAll()
	for _, wantCache := range []string{"miss", "hit"} {
		p, err := decodeAll(ctx, e, set, backend, wantCache)
		if err != nil {
			return err
		}
		if err := after(p, wantCache == "hit"); err != nil {
			return err
		}
	}
	return nil
}

// timeBackend gives the best of rounds, after one that opens the device, compiles kernels and makes buffers.
func timeBackend(ctx context.Context, set *fileSet, backend engine.Backend, rounds int, peerSum int64) (timing, error) {
	e := engine.New(engine.Config{})
	defer e.Close()
	best := timing{cold: math.MaxInt64, warm: math.MaxInt64}
	for round := range rounds + 1 {
		err := coldThenWarm(ctx, e, set, backend, func(p pass, warm bool) error {
			best.device, best.samples = p.device, p.samples
			if round > 0 && warm {
				best.warm = min(best.warm, p.took)
			} else if round > 0 {
				best.cold = min(best.cold, p.took)
			}
			return set.checkSum(p.sum, peerSum, p.samples)
		})
		if err != nil {
			return timing{}, err
		}
	}
	return best, nil
}

// profileStages gives the device's time by stage in the last of a few rounds.
func profileStages(ctx context.Context, set *fileSet) (cold, warm map[string]time.Duration, err error) {
	e := engine.New(engine.Config{Profile: true})
	defer e.Close()
	for round := 0; round < 3 && err == nil; round++ {
		err = coldThenWarm(ctx, e, set, engine.GPU, func(_ pass, isWarm bool) (err error) {
			if isWarm {
				warm, err = e.GPU().Profile()
			} else {
				cold, err = e.GPU().Profile()
			}
			return err
		})
	}
	return cold, warm, err
}
