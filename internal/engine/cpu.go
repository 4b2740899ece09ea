package engine

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/cpu"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/plan"
	"github.com/subband-dev/subband/internal/work"
)

// cpuBackend runs tasks on the host. Its prepared executions are plans: the coded bytes stay in the file.
type cpuBackend struct {
	name  string
	plans *cache.Cache[planKey, *plan.Unit]
}

type planKey struct {
	id, selection string
	part          plan.Part
}

func newCPUBackend(cacheBytes int64) *cpuBackend {
	return &cpuBackend{
		name:  fmt.Sprintf("%s CPU, %d threads", runtime.GOARCH, runtime.GOMAXPROCS(0)),
		plans: cache.New[planKey, *plan.Unit](cache.Cost{Host: cacheBytes}, nil),
	}
}

func (b *cpuBackend) run(ctx context.Context, tasks []work.Task) []work.Outcome {
	outcomes, queued := make([]work.Outcome, len(tasks)), time.Now()
	parallel.For(len(tasks), func(i int) { outcomes[i] = b.runTask(ctx, &tasks[i], queued) })
	return outcomes
}

func (b *cpuBackend) runTask(ctx context.Context, task *work.Task, queued time.Time) work.Outcome {
	start := time.Now()
	outcome := work.Outcome{Device: b.name, Queue: start.Sub(queued)}
	var mu sync.Mutex
	result, err := cpu.Run(ctx, cpu.Task{
		Source: task.Source, Selection: task.Selection, Pixels: task.Pixels,
		Plan: func(part plan.Part) (*plan.Unit, error) {
			unit, served, err := b.plan(task, part)
			mu.Lock()
			defer mu.Unlock()
			outcome.Cache = max(outcome.Cache, served)
			if outcome.Prepare == 0 { // later parts are planned while others run
				outcome.Prepare = time.Since(start)
			}
			return unit, err
		},
	})
	if err != nil {
		return work.Outcome{Err: err}
	}
	outcome.Moments, outcome.Warnings, outcome.Execute = result.Moments, result.Warnings, time.Since(start)-outcome.Prepare
	return outcome
}

func (b *cpuBackend) plan(task *work.Task, part plan.Part) (*plan.Unit, cache.Outcome, error) {
	return b.plans.Get(planKey{task.ID, task.Selection.Key, part}, task.ID != "", func() (*plan.Unit, cache.Cost, error) {
		unit, err := task.Selection.Plan(task.Source, part)
		if err != nil {
			return nil, cache.Cost{}, err
		}
		return unit, cache.Cost{Host: unit.HostBytes()}, nil
	})
}

func (b *cpuBackend) forget(match func(id string) bool) {
	b.plans.Forget(func(k planKey) bool { return match(k.id) })
}

func (b *cpuBackend) device() work.Device {
	return work.Device{Name: b.name, Kind: "cpu", Health: "ok", Cache: b.plans.Stats()}
}
