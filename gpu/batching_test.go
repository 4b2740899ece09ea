package gpu

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func counting(dispatches *atomic.Int64) device.Faults {
	return device.Faults{SkipDispatch: func(string) bool {
		dispatches.Add(1)
		return false
	}}
}

func TestAnEmptyBatchOpensNothing(t *testing.T) {
	pool := newPool(t, Config{})
	if outcomes, d := pool.Run(t.Context(), nil), pool.Devices()[0]; len(outcomes) != 0 || d.Opens != 0 || d.Health != "idle" {
		t.Errorf("got %v, and %+v", outcomes, d)
	}
}

func TestFilesShareDispatches(t *testing.T) {
	var dispatches atomic.Int64
	pool, kinds := newPool(t, Config{faults: counting(&dispatches)}), []backend.Task{taskOf(t, fixture.HTTiled), taskOf(t, fixture.ClassicLossless)}
	runExact(t, pool, kinds...)
	forTwo := dispatches.Swap(0)
	var tasks []backend.Task
	for i := range 20 {
		tasks = append(tasks, renamed(kinds[i%2], i))
	}
	runExact(t, pool, tasks...)
	if got := dispatches.Load(); got > 3*forTwo {
		t.Errorf("two files took %d dispatches, and twenty %d", forTwo, got)
	}
}

func TestARepeatedFileSharesItsPayload(t *testing.T) {
	for _, devices := range []int{1, 3} {
		pool, task := newPool(t, Config{DevicesPerAdapter: devices}), taskOf(t, fixture.HTLossless)
		runExact(t, pool, task)
		once := uploaded(pool)
		runExact(t, pool, slices.Repeat([]backend.Task{renamed(task, 1)}, 8)...)
		blocks := total(pool, func(d backend.Device) int64 { return d.Blocks })
		if got := uploaded(pool); got != 2*once || blocks != 9*int64(len(firstUnit(t, task).Blocks)) {
			t.Errorf("on %d devices, %d bytes were uploaded for two files of %d, and %d blocks decoded", devices, got, once, blocks)
		}
	}
}

func firstUnit(t *testing.T, task backend.Task) *plan.Unit { return unitsOf(t, task)[0] }

// unitsOf plans each tile of a small file.
func unitsOf(t *testing.T, task backend.Task) (units []*plan.Unit) {
	t.Helper()
	for _, part := range task.Selection.Parts(1 << 30) {
		unit, err := task.Selection.Plan(task.Source, part)
		if err != nil {
			t.Fatal(err)
		}
		units = append(units, unit)
	}
	return units
}

func TestChunksKeepWithinEachLimit(t *testing.T) {
	task := taskOf(t, fixture.HTLossless)
	blocks, payload, largest := firstUnit(t, task).Blocks, 0, 0
	for _, b := range blocks {
		payload, largest = payload+int(b.Bytes), max(largest, int(b.Bytes))
	}
	dispatchesWith := func(change func(*pack.Limits)) (int, backend.Result) {
		var dispatches atomic.Int64
		limits := defaultLimits
		change(&limits)
		outcome := runOne(t, newPool(t, Config{limits: limits, faults: counting(&dispatches)}), task)
		return int(dispatches.Load()), outcome
	}
	unlimited, _ := dispatchesWith(func(*pack.Limits) {})
	for name, c := range map[string]struct {
		change func(*pack.Limits)
		chunks int // at least
	}{
		"blocks":      {func(l *pack.Limits) { l.Blocks = 2 }, len(blocks) / 2},
		"payload":     {func(l *pack.Limits) { l.PayloadBytes = largest }, payload / largest},
		"descriptors": {func(l *pack.Limits) { l.DescriptorBytes = int(4 * pack.BlockWords) }, len(blocks)},
	} {
		dispatches, outcome := dispatchesWith(c.change)
		requireExact(t, task, outcome)
		if dispatches < unlimited+c.chunks-1 {
			t.Errorf("%s: %d chunks took %d dispatches, and one takes %d", name, c.chunks, dispatches, unlimited)
		}
	}
	_, outcome := dispatchesWith(func(l *pack.Limits) { l.PayloadBytes = largest - 1 })
	requireCode(t, outcome.Err, fault.GPUUnsupportedOp, fmt.Sprint(largest, " bytes"))
}

func TestADamagedBlockIsNamedAndItsFileFailsAlone(t *testing.T) {
	pool, good := newPool(t, Config{}), taskOf(t, fixture.HTTiled)
	const tile = 4
	unit := unitsOf(t, good)[tile]
	b := unit.Blocks[len(unit.Blocks)-1]
	data := fixture.Read(t, fixture.HTTiled)
	data[unit.Ranges[b.Ranges.First].End()-1] = 0xFF // the length of its suffix
	damaged := taskWith(t, data, plan.Options{})

	for range 2 { // cold, then from the cache
		outcomes := pool.Run(t.Context(), []backend.Task{good, damaged, renamed(good, 1), forPixels(damaged)})
		for i := 0; i < len(outcomes); i += 2 {
			requireExact(t, good, outcomes[i])
			requireCode(t, outcomes[i+1].Err, fault.Malformed,
				fmt.Sprintf("tile %d, component 0, resolution %d, code-block at (%d, %d) of subband HH", tile, b.Resolution, b.X, b.Y))
		}
	}
	if d := pool.Devices()[0]; d.Faults != 0 {
		t.Errorf("the device was blamed: %+v", d)
	}
}

func TestRequestsAtOnceBuildAnEntryOnce(t *testing.T) {
	pool, task := newPool(t, Config{}), taskOf(t, fixture.HTLossless)
	const requests, files = 6, 10
	for file := range files {
		outcomes := make([]backend.Result, requests)
		var running sync.WaitGroup
		for i := range outcomes {
			running.Go(func() { outcomes[i] = runOne(t, pool, renamed(task, file)) })
		}
		running.Wait()
		for _, outcome := range outcomes {
			requireExact(t, task, outcome)
		}
	}
	d := pool.Devices()[0]
	if c := d.Cache; c.Misses != files || c.Hits != files*(requests-1) || c.DeviceBytes != d.UploadedBytes || c.DeviceBytes != d.Memory.Prepared {
		t.Errorf("got %+v", d)
	}
}

func TestWhatCannotBeKeptBypassesTheCache(t *testing.T) {
	task := taskOf(t, fixture.HTLossless)
	nameless := task
	nameless.ID = ""
	for name, c := range map[string]struct {
		config Config
		task   backend.Task
	}{"over budget": {Config{HostCacheBytes: 100}, task}, "without an id": {Config{}, nameless}} {
		pool := newPool(t, c.config)
		for range 2 {
			if got := runExact(t, pool, c.task)[0].Cache; got != cache.Bypass {
				t.Errorf("%s: it is a %v", name, got)
			}
		}
		if d := pool.Devices()[0]; d.Cache.Bypasses != 2 || d.Cache.Entries != 0 || d.Memory.Prepared != 0 {
			t.Errorf("%s: got %+v", name, d)
		}
	}
}

func TestTheDeviceTellsWhatItHoldsAndDid(t *testing.T) {
	pool, small, large := newPool(t, Config{Profile: true}), taskOf(t, fixture.HTTiled), taskOf(t, fixture.HTLossless)
	for _, want := range []cache.Outcome{cache.Miss, cache.Hit} {
		for _, outcome := range runExact(t, pool, small, large) {
			if outcome.Cache != want {
				t.Errorf("got a %v, want a %v", outcome.Cache, want)
			}
		}
	}
	d := pool.Devices()[0]
	var held backend.Cached
	for _, c := range d.Largest {
		held = backend.Cached{Entries: held.Entries + c.Entries, HostBytes: held.HostBytes + c.HostBytes, DeviceBytes: held.DeviceBytes + c.DeviceBytes}
	}
	if len(d.Largest) != 2 || held != (backend.Cached{Entries: int(d.Cache.Entries), HostBytes: d.Cache.HostBytes, DeviceBytes: d.Cache.DeviceBytes}) ||
		d.Health != "ok" || len(d.Stages) != 3 || d.BindGroupHits == 0 || int64(d.BindGroups) != d.BindGroupMisses {
		t.Errorf("got %+v", d)
	}
	timed := slices.ContainsFunc(d.Kernels, func(k backend.StageTime) bool { return k.Name == "ht_vlc" && k.Seconds > 0 })
	if timed != pool.workers()[0].device.Adapter.CountsNanoseconds() {
		t.Errorf("its time by kernel is %v", d.Kernels)
	}
	pool.Forget(func(id string) bool { return id == small.ID })
	if got := pool.Devices()[0].Largest; len(got) != 1 || got[0].Image != large.ID {
		t.Errorf("after forgetting one: %+v", got)
	}
}

func TestCancelledAndLateWorkLeavesNothing(t *testing.T) {
	pool, task := newPool(t, Config{}), taskOf(t, fixture.HTTiled)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := pool.Run(ctx, []backend.Task{task})[0].Err; !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled task gave %v", err)
	}
	requireEmptied(t, pool)
	pool.Close()
	requireCode(t, runOne(t, pool, task).Err, fault.Unavailable)
	_, err := pool.Scan(t.Context(), floatScan(t, []float32{1}))
	requireCode(t, err, fault.Unavailable)
}
