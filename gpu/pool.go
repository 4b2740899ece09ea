// Package gpu is the worker pool that decodes and reduces on the machine's adapters.
//
// A task is cut into parts. Each goes to one device's worker, which prepares it (plans, packs and
// uploads it, unless the cache has it) and then runs it in a batch with whatever else is ready.
// The package serves the Subband server, and its types are that server's internal ones.
package gpu

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/gpu/shard"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/moments"
)

// Config's zero value gives the defaults.
type Config struct {
	DeviceMemory      int64 // the budget of each device, in bytes
	HostCacheBytes    int64 // for the host's side of prepared executions, over all devices
	SpillBytes        int64 // of host memory for arrays that gave way on the devices
	DevicesPerAdapter int
	Profile           bool // keep timestamps for Pool.Profile
	Logger            *slog.Logger

	limits pack.Limits
	faults device.Faults
}

// A chunk this large keeps the biggest GPU busy, and a small one within a desktop's watchdog.
var defaultLimits = pack.Limits{Blocks: 1 << 18, PayloadBytes: 256 << 20, DescriptorBytes: 16 << 20}

const defaultHostCache = 256 << 20

// Pool implements backend.Backend.
type Pool struct {
	limits  pack.Limits
	log     *slog.Logger
	workers func() []*worker
	slots   func() *shard.Manager
	closed  atomic.Bool
}

// New returns a pool. It looks for adapters when first asked, and opens each when it first has work.
func New(config Config) *Pool {
	p := &Pool{limits: cmp.Or(config.limits, defaultLimits), log: cmp.Or(config.Logger, slog.Default())}
	var slots *shard.Manager
	p.slots = func() *shard.Manager {
		p.workers()
		return slots
	}
	p.workers = sync.OnceValue(func() []*worker {
		var adapters []device.Adapter
		if !p.closed.Load() { // Closing a pool that was never used must not cost a search for adapters.
			adapters = usableAdapters()
		}
		copies := max(config.DevicesPerAdapter, 1)
		var workers []*worker
		for _, adapter := range adapters {
			options := device.Options{Timeout: timeout(adapter), Timestamps: config.Profile, Faults: config.faults}
			hostBytes := cmp.Or(config.HostCacheBytes, defaultHostCache) / int64(len(adapters)*copies)
			for range copies {
				budget := cmp.Or(config.DeviceMemory, defaultBudget(adapter)/int64(copies))
				workers = append(workers, newWorker(p, logical.New(adapter, budget, options), hostBytes))
			}
		}
		slots = newSlots(workers, config.SpillBytes)
		return workers
	})
	return p
}

// usableAdapters leaves software adapters out when there is hardware: they would only slow it down.
func usableAdapters() []device.Adapter {
	hardware := slices.DeleteFunc(slices.Clone(device.Adapters()), func(a device.Adapter) bool { return a.Software })
	if len(hardware) > 0 {
		return hardware
	}
	return device.Adapters()
}

func timeout(adapter device.Adapter) time.Duration {
	if adapter.Software {
		return 10 * time.Minute
	}
	return 30 * time.Second
}

// A part that does not fit is cut smaller, down to smallestPart samples and into at most mostParts.
const (
	largestPart  = 32 << 20
	smallestPart = 4 << 10
	mostParts    = 1 << 18

	// Arena bytes that a sample may need: its coefficient with margins, the levels above it or a classic
	// block's scratch, and its pixel.
	arenaPerSample = 24
)

var errNoDevice = fault.New(fault.GPUNoDevice,
	"this machine has no Vulkan or Metal adapter; use backend=auto or backend=cpu, or install the GPU's driver and the Vulkan loader")

func (p *Pool) partSamples() int64 {
	samples := int64(largestPart)
	for _, s := range p.workers() {
		samples = min(samples, s.node.Shares.Arena/arenaPerSample)
	}
	return max(samples, smallestPart)
}

// Run does the tasks, whose blocks share dispatches with those of other calls, and returns an outcome
// for each. A task fails alone.
func (p *Pool) Run(ctx context.Context, tasks []backend.Task) []backend.Result {
	if len(p.workers()) == 0 {
		return backend.Failures(len(tasks), errNoDevice)
	}
	outcomes := make([]backend.Result, len(tasks))
	partSamples := p.partSamples()
	jobs := p.runTasks(ctx, tasks, partSamples)
	parallel.Spans(len(tasks), tasksAtOnce, func(first, end int) {
		for i := first; i < end; i++ {
			j := jobs[i]
			for smaller := partSamples / 4; j.worthCutting(smaller, tasks[i].Selection.Samples()); smaller /= 4 {
				j = p.runTasks(ctx, tasks[i:i+1], smaller)[0]
			}
			outcomes[i] = j.outcome()
		}
	})
	return outcomes
}

// A core takes this many tasks at a time, so that the first run while the last are being cut.
const tasksAtOnce = 128

func (p *Pool) runTasks(ctx context.Context, tasks []backend.Task, partSamples int64) []*job {
	c, jobs := p.newCall(ctx), make([]*job, len(tasks))
	parallel.Spans(len(tasks), tasksAtOnce, func(first, end int) {
		items := make([]*item, 0, end-first)
		for i := first; i < end; i++ {
			jobs[i] = c.newJob()
			items = p.appendParts(items, jobs[i], &tasks[i], partSamples)
		}
		c.start(items)
	})
	c.pending.Wait()
	return jobs
}

func (p *Pool) appendParts(items []*item, j *job, task *backend.Task, partSamples int64) []*item {
	if task.Pixels == nil {
		j.result.Moments = make([]moments.Moments, len(task.Selection.Bands))
	}
	for index, part := range task.Selection.Parts(partSamples) {
		items = append(items, &item{job: j, index: index, samples: part.Samples, units: []unit{p.unitOf(task, part)}})
	}
	return items
}

// Forget drops the prepared executions and resident arrays of the inputs whose ID matches.
func (p *Pool) Forget(match func(id string) bool) {
	p.slots().Forget(match)
	for _, s := range p.workers() {
		s.cache.Forget(func(k key) bool { return match(k.id) })
	}
}

// Close finishes the work in hand and closes the devices. Later tasks fail.
func (p *Pool) Close() {
	p.closed.Store(true)
	for _, s := range p.workers() {
		s.stop()
	}
}
