// Package cpu is the backend that runs plans on the host's cores.
package cpu

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Config's zero value gives the default working memory, and keeps no plans.
type Config struct {
	WorkingBytes int64 // for coefficients, for the samples that scans read, and for those that requests keep between their scans
	CacheBytes   int64 // for plans
}

const defaultWorkingBytes = 1536 << 20

// Backend implements backend.Backend. Its prepared executions are plans: the coded bytes stay in the file.
type Backend struct {
	name                    string
	interactive, background *lane
	plans                   *cache.Memo[planKey, *plan.Unit]
	kept                    *arenaPool
	stopwatch               backend.Stopwatch
}

type planKey struct {
	id, selection string
	part          plan.Part
}

// New returns a backend whose concurrent calls share the cores and a bound on memory.
func New(config Config) *Backend {
	quarter := cmp.Or(config.WorkingBytes, defaultWorkingBytes) / 4
	return &Backend{
		name:        fmt.Sprintf("%s CPU, %d threads", runtime.GOARCH, coreCount),
		interactive: newLane(2 * quarter),
		background:  newLane(quarter),
		kept:        newArenaPool(int(quarter / 4)),
		plans:       cache.NewMemo[planKey, *plan.Unit](config.CacheBytes),
	}
}

func (b *Backend) laneOf(ctx context.Context) *lane {
	if backend.IsBackground(ctx) {
		return b.background
	}
	return b.interactive
}

// Run decodes on as many cores as are free. Of several faults in a file, it always reports the same one.
func (b *Backend) Run(ctx context.Context, tasks []backend.Task) []backend.Result {
	return b.each(len(tasks), func(i int, p *planner) backend.Result {
		task := tasks[i]
		if task.Selection.OnHost() {
			p.served = cache.Bypass
		}
		return b.laneOf(ctx).decode(ctx, task, nil, p)
	})
}

// ScanAll makes each pass over pixels a section at a time.
func (b *Backend) ScanAll(ctx context.Context, scans []*scan.Scan) []backend.Result {
	return b.each(len(scans), func(i int, p *planner) backend.Result {
		if scans[i].Images[0].Selection.OnHost() { // it is read from its file every time
			p.served = cache.Bypass
		}
		return b.laneOf(ctx).scan(ctx, scans[i], p)
	})
}

// each runs tasks or scans side by side, and completes their traces.
func (b *Backend) each(count int, run func(i int, p *planner) backend.Result) []backend.Result {
	results, queued := make([]backend.Result, count), time.Now()
	parallel.For(count, func(i int) {
		p, r := planner{backend: b, start: time.Now()}, &results[i]
		defer b.stopwatch.Add(backend.Executing, p.start)
		if *r = run(i, &p); r.Err == nil {
			r.Device, r.Cache = b.name, p.served
			r.Queue, r.Prepare, r.Execute = p.start.Sub(queued), p.prepare, time.Since(p.start)-p.prepare
		}
	})
	return results
}

// planner serves one task or scan from the backend's plans.
type planner struct {
	backend *Backend
	start   time.Time

	mu      sync.Mutex
	served  cache.Outcome
	prepare time.Duration // until the first plan: later parts are planned while others run
}

// planFunc is Selection.Plan of one file.
type planFunc func(plan.Part) (*plan.Unit, error)

func (p *planner) of(id string, src *source.Source, s *plan.Selection) planFunc {
	return func(part plan.Part) (*plan.Unit, error) {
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
		p.served = max(p.served, served)
		if p.prepare == 0 {
			p.prepare = time.Since(p.start)
		}
		return unit, err
	}
}

// MaxBins implements backend.Backend.
func (b *Backend) MaxBins() int { return scan.MaxBins }

// Forget drops the plans of the inputs whose ID matches.
func (b *Backend) Forget(match func(id string) bool) {
	b.plans.Forget(func(k planKey) bool { return match(k.id) })
}

// Devices lists the CPU.
func (b *Backend) Devices() []backend.Device {
	return []backend.Device{{Name: b.name, Kind: "cpu", Health: "ok", Cache: b.plans.Stats(), Stages: b.stopwatch.Stages(),
		Largest: backend.Largest(b.plans, func(k planKey) string { return k.id })}}
}

// Name is that of the backend's one device.
func (b *Backend) Name() string { return b.name }

// Close has nothing to do: all work runs within its caller's call.
func (b *Backend) Close() {}
