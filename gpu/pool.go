// Package gpu is the worker pool that decodes and reduces on the machine's adapters.
//
// A task or a scan is cut into subtasks. Each goes to one device's worker, which prepares it (plans, packs and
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
	"github.com/subband-dev/subband/internal/query/moments"
)

// Config's zero value gives the defaults.
type Config struct {
	DeviceMemory      int64 // the budget of each device, in bytes
	HostBytes         int64 // unless it is 0, bounds the default budget of an adapter whose memory is the host's
	HostCacheBytes    int64 // for the host's side of prepared executions, over all devices
	SpillBytes        int64 // of host memory for arrays that were evicted from the devices
	DevicesPerAdapter int
	Profile           bool // time the kernels, where the adapter's clock allows. That adds about 70 µs to a batch
	WarmUp            bool // open the GPUs, build their kernels and buffers and hold their clocks up, in the background
	Logger            *slog.Logger

	// CrashFile, if set, receives the report of a crash of this process. After one in a GPU's driver,
	// pools with the same file use no adapter for an hour.
	CrashFile string

	limits         pack.Limits
	faults         device.Faults
	submissionTime time.Duration
}

// Each chunk takes at least as long as its slowest block, so one may hold a whole slab. The pacer keeps submissions short.
var defaultLimits = pack.Limits{Blocks: 1 << 18, PayloadBytes: 1 << 30, DescriptorBytes: 16 << 20}

const defaultHostCache = 256 << 20

// Pool implements backend.Backend.
type Pool struct {
	limits  pack.Limits
	log     *slog.Logger
	crash   func() crash
	devices func() ([]*worker, *shard.Manager)
	closed  atomic.Bool
	warming sync.WaitGroup

	releaseClocks func() // may be called after warming

	profiled map[string]time.Duration // up to the last Profile
}

// New returns a pool. Without WarmUp, it looks for adapters when first asked, and opens each when it first has work.
func New(config Config) *Pool {
	p := &Pool{limits: cmp.Or(config.limits, defaultLimits), log: cmp.Or(config.Logger, slog.Default()), releaseClocks: func() {}}
	p.crash = sync.OnceValue(func() crash { return watchCrashes(config.CrashFile, p.log) })
	p.devices = sync.OnceValues(func() ([]*worker, *shard.Manager) {
		workers := p.newWorkers(config)
		return workers, newSlots(workers, config.SpillBytes)
	})
	if config.WarmUp {
		p.warming.Go(p.warmUp)
	}
	if config.WarmUp && config.DeviceMemory == 0 { // It takes memory on the devices that a set budget may not leave.
		p.warming.Go(p.holdClocks)
	}
	return p
}

func (p *Pool) newWorkers(config Config) (workers []*worker) {
	if p.closed.Load() { // Closing a pool that was never used must not cost a search for adapters.
		return nil
	}
	adapters, copies := usableAdapters(), max(config.DevicesPerAdapter, 1)
	for _, adapter := range adapters {
		options := device.Options{
			Timeout: timeout(adapter), SubmissionTime: config.submissionTime,
			Timestamps: config.Profile && adapter.CountsNanoseconds(), Faults: config.faults,
		}
		hostBytes := cmp.Or(config.HostCacheBytes, defaultHostCache) / int64(len(adapters)*copies)
		for range copies {
			budget := cmp.Or(config.DeviceMemory, budgetOf(adapter, cardOf(adapter), config.HostBytes)/int64(copies))
			workers = append(workers, newWorker(p, logical.New(adapter, budget, options), hostBytes))
		}
	}
	return workers
}

// workers are none after a crash: even looking for adapters runs their drivers.
func (p *Pool) workers() []*worker {
	if p.crash().recent() {
		return nil
	}
	workers, _ := p.devices()
	return workers
}

// slots may be called once there are workers.
func (p *Pool) slots() *shard.Manager {
	_, slots := p.devices()
	return slots
}

// usable returns an error if there are no workers.
func (p *Pool) usable() error {
	switch {
	case p.crash().recent():
		return fault.New(fault.GPURuntimeError, "%s; use backend=auto meanwhile", p.crash())
	case len(p.workers()) == 0:
		return errNoDevice
	}
	return nil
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
	for _, w := range p.workers() {
		samples = min(samples, w.device.Shares.Arena/arenaPerSample)
	}
	return max(samples, smallestPart)
}

// Run does the tasks, whose blocks share dispatches with those of other calls. A task fails alone.
func (p *Pool) Run(ctx context.Context, tasks []backend.Task) []backend.Result {
	if err := p.usable(); err != nil {
		return backend.Failures(len(tasks), err)
	}
	run := func(tasks []backend.Task, samples int64) []*operation {
		return p.run(ctx, len(tasks), func(subtasks []*subtask, op *operation, i int) []*subtask {
			return appendParts(subtasks, op, &tasks[i], samples)
		})
	}
	results, samples := make([]backend.Result, len(tasks)), p.partSamples()
	for i, op := range run(tasks, samples) {
		again := func(samples int64) *operation { return run(tasks[i:i+1], samples)[0] }
		results[i] = op.splitUntilItFits(samples, tasks[i].Selection, again).finalResult()
	}
	return results
}

func appendParts(subtasks []*subtask, op *operation, task *backend.Task, partSamples int64) []*subtask {
	if task.Pixels == nil {
		op.result.Moments = make([]moments.Moments, len(task.Selection.Bands))
	}
	for index, part := range task.Selection.Parts(partSamples) {
		subtasks = append(subtasks, &subtask{op: op, index: index, samples: part.Samples, units: []unit{unitOf(task, part)}})
	}
	return subtasks
}

// Forget drops the prepared executions and resident arrays of the inputs whose ID matches.
func (p *Pool) Forget(match func(id string) bool) {
	if len(p.workers()) == 0 {
		return
	}
	p.slots().Forget(match)
	for _, w := range p.workers() {
		w.cache.Forget(func(k key) bool { return match(k.id) })
	}
}

// Close finishes the work in hand and closes the devices. Later tasks fail.
func (p *Pool) Close() {
	p.closed.Store(true)
	p.warming.Wait()
	for _, w := range p.workers() {
		w.stop()
	}
	p.releaseClocks()
}
