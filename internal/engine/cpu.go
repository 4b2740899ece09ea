package engine

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/cpu"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/storage/source"
)

// cpuBackend runs tasks on the host. Its prepared executions are plans: the coded bytes stay in the file.
type cpuBackend struct {
	name      string
	plans     *cache.Memo[planKey, *plan.Unit]
	stopwatch backend.Stopwatch
}

type planKey struct {
	id, selection string
	part          plan.Part
}

func newCPUBackend(cacheBytes int64) *cpuBackend {
	return &cpuBackend{
		name:  fmt.Sprintf("%s CPU, %d threads", runtime.GOARCH, runtime.GOMAXPROCS(0)),
		plans: cache.NewMemo[planKey, *plan.Unit](cacheBytes),
	}
}

func (b *cpuBackend) run(ctx context.Context, tasks []backend.Task) []backend.Outcome {
	outcomes, queued := make([]backend.Outcome, len(tasks)), time.Now()
	parallel.For(len(tasks), func(i int) { outcomes[i] = b.runTask(ctx, &tasks[i], queued) })
	return outcomes
}

func (b *cpuBackend) runTask(ctx context.Context, task *backend.Task, queued time.Time) backend.Outcome {
	p := planner{backend: b, start: time.Now()}
	defer b.stopwatch.Add(backend.Executing, p.start)
	result, err := cpu.Run(ctx, cpu.Task{
		Source: task.Source, Selection: task.Selection, Pixels: task.Pixels,
		Plan: func(part plan.Part) (*plan.Unit, error) { return p.plan(task.ID, task.Source, task.Selection, part) },
	})
	if err != nil {
		return backend.Outcome{Err: err}
	}
	return backend.Outcome{Moments: result.Moments, Warnings: result.Warnings, Device: b.name, Cache: p.served,
		Queue: p.start.Sub(queued), Prepare: p.prepare, Execute: time.Since(p.start) - p.prepare}
}

func (b *cpuBackend) scan(ctx context.Context, scans []*scan.Scan) []scan.Result {
	results, queued := make([]scan.Result, len(scans)), time.Now()
	parallel.For(len(scans), func(i int) {
		p, r := planner{backend: b, start: time.Now()}, &results[i]
		defer b.stopwatch.Add(backend.Executing, p.start)
		if scans[i].Images[0].Selection.IsArray() { // it is read from its file every time
			p.served = cache.Bypass
		}
		*r = cpu.Scan(ctx, scans[i], func(im *scan.Operand, part plan.Part) (*plan.Unit, error) {
			return p.plan(im.ID, im.Source, im.Selection, part)
		})
		if r.Err == nil {
			r.Device, r.Cache, r.Queue, r.Prepare, r.Execute = b.name, p.served, p.start.Sub(queued), p.prepare, time.Since(p.start)-p.prepare
		}
	})
	return results
}

// planner serves one task or scan from the backend's plans.
type planner struct {
	backend *cpuBackend
	start   time.Time

	mu      sync.Mutex
	served  cache.Outcome
	prepare time.Duration // until the first plan: later parts are planned while others run
}

func (p *planner) plan(id string, src *source.Source, s *plan.Selection, part plan.Part) (*plan.Unit, error) {
	unit, served, err := p.backend.plans.Get(planKey{id, s.Key, part}, id != "", func() (*plan.Unit, int64, error) {
		defer p.backend.stopwatch.Add(backend.Planning, time.Now())
		unit, err := s.Plan(src, part)
		if err != nil {
			return nil, 0, err
		}
		return unit, unit.HostBytes(), nil
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.served = max(p.served, served); p.prepare == 0 {
		p.prepare = time.Since(p.start)
	}
	return unit, err
}

func (b *cpuBackend) forget(match func(id string) bool) {
	b.plans.Forget(func(k planKey) bool { return match(k.id) })
}

func (b *cpuBackend) device() backend.Device {
	return backend.Device{Name: b.name, Kind: "cpu", Health: "ok", Cache: b.plans.Stats(), Stages: b.stopwatch.Stages(),
		Largest: backend.Largest(b.plans, func(k planKey) string { return k.id })}
}
