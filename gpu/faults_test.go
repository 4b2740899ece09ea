package gpu

import (
	"fmt"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// request asks a pool something whose answer can be compared.
type request func(*Pool) (answer any, err error)

func ofTask(t *testing.T, task backend.Task, pixels bool) request {
	return func(pool *Pool) (any, error) {
		asked := task
		if pixels {
			asked = forPixels(task)
		}
		outcome := runOne(t, pool, asked)
		return []any{outcome.Moments, asked.Pixels}, outcome.Err
	}
}

func ofScan(t *testing.T, s *scan.Scan) request {
	return func(pool *Pool) (any, error) {
		result, err := pool.Scan(t.Context(), s)
		if err != nil {
			return nil, err
		}
		return digits(result.Tallies[0]), nil
	}
}

// requests takes each of the ways through a device.
func requests(t *testing.T) map[string]request {
	gappy := floatScan(t, generate(3000, oneOf(1, 2, 3)))
	gappy.Inputs[0].Nodata, gappy.Inputs[0].HasNodata = scan.KeyOfFloat32(2), true
	return map[string]request{
		"HT moments":        ofTask(t, taskOf(t, fixture.Checkerboard), false),
		"pixels":            ofTask(t, taskOf(t, fixture.Checkerboard), true),
		"a file's scan":     ofScan(t, momentsOf(t, source.FromBytes(fixture.Read(t, fixture.Checkerboard)), container.Hints{})),
		"an array's scan":   ofScan(t, gappy),
		"a float reduction": ofScan(t, floatScan(t, generate(3000, noise))),
	}
}

func answerOf(t *testing.T, pool *Pool, ask request) any {
	t.Helper()
	answer, err := ask(pool)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func requireAnswer(t *testing.T, pool *Pool, ask request, want any, when string) {
	t.Helper()
	if got, err := ask(pool); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%s, the answer differs, with error %v", when, err)
	}
}

// trap springs at the chances from first to last, counted from 1.
type trap struct{ chances, first, last atomic.Int64 }

func (t *trap) set(first, last int64) {
	t.chances.Store(0)
	t.first.Store(first)
	t.last.Store(last)
}

func (t *trap) springs() bool {
	chance := t.chances.Add(1)
	return chance >= t.first.Load() && chance <= t.last.Load()
}

func (t *trap) sprang() bool { return t.chances.Load() >= t.first.Load() }

const forever = 1 << 62

// Small slabs are quick to make.
const modestBudget = 16 << 20

func TestFailingAnyAllocationLeaksNothing(t *testing.T) {
	skipIfShort(t)
	for name, ask := range requests(t) {
		t.Run(name, func(t *testing.T) {
			var failing trap
			config := Config{DeviceMemory: modestBudget, faults: device.Faults{FailAllocation: failing.springs}}
			clean := newPool(t, config)
			want := answerOf(t, clean, ask)
			used, allocations := clean.Devices()[0].Memory.Used, failing.chances.Load()
			if allocations < 4 {
				t.Fatalf("only %d allocations were seen", allocations)
			}
			for n := int64(1); n <= allocations; n++ {
				pool := newPool(t, config)
				failing.set(n, forever)
				_, err := ask(pool)
				requireCode(t, err, fault.GPUVRAMExceeded, "out of memory", "budget")
				requireEmptied(t, pool)

				failing.set(1, 1)
				requireAnswer(t, pool, ask, want, fmt.Sprint("with one more failure of allocation ", n))
				requireAnswer(t, pool, ask, want, "afterwards")
				requireEmptied(t, pool)
				if d := pool.Devices()[0]; d.Memory.Used != used || d.Opens != 1 {
					t.Errorf("after allocation %d failed: %+v, and a clean run uses %d bytes", n, d, used)
				}
				pool.Close()
			}
		})
	}
}

// eachChance springs the trap once at each point of a cold run, and then has it spring always.
func eachChance(t *testing.T, pool *Pool, trap *trap, ask request, phrase string) (sprung int64) {
	trap.set(0, 0)
	want := answerOf(t, pool, ask)
	for ; ; sprung++ {
		requireEmptied(t, pool)
		trap.set(sprung+1, sprung+1)
		requireAnswer(t, pool, ask, want, fmt.Sprint("with a fault at chance ", sprung+1))
		if !trap.sprang() {
			break
		}
	}
	if d := pool.Devices()[0]; sprung == 0 || d.Faults < sprung {
		t.Errorf("after %d faults: %+v", sprung, d)
	}
	trap.set(1, forever)
	_, err := ask(pool)
	requireCode(t, err, fault.GPURuntimeError, phrase)
	trap.set(0, 0)
	requireAnswer(t, pool, ask, want, "afterwards")
	requireEmptied(t, pool)
	return sprung
}

func TestASkippedDispatchIsNoticed(t *testing.T) {
	skipIfShort(t)
	var skipping trap
	pool := newPool(t, Config{DeviceMemory: modestBudget, faults: device.Faults{SkipDispatch: func(string) bool { return skipping.springs() }}})
	all := requests(t)
	all["classic moments"] = ofTask(t, taskOf(t, fixture.ClassicLossless), false)
	for name, ask := range all {
		t.Run(name, func(t *testing.T) {
			before := pool.Devices()[0].Faults
			// Stale results of the run before would hide a skip, so each must have been counted.
			if sprung, counted := eachChance(t, pool, &skipping, ask, "ran"), pool.Devices()[0].Faults-before; counted != sprung+attempts {
				t.Errorf("%d single skips and %d failed attempts made %d faults", sprung, attempts, counted)
			}
		})
	}
}

func TestAHungOrLostDeviceIsOpenedAgain(t *testing.T) {
	var failing trap
	all := requests(t)
	for phrase, faults := range map[string]device.Faults{"did not finish in time": {Hang: failing.springs}, "was lost": {Lose: failing.springs}} {
		for _, name := range []string{"HT moments", "an array's scan", "a float reduction"} {
			t.Run(phrase+", "+name, func(t *testing.T) {
				pool := newPool(t, Config{DeviceMemory: modestBudget, faults: faults})
				sprung := eachChance(t, pool, &failing, all[name], phrase)
				if d := pool.Devices()[0]; d.Opens <= sprung+1 || d.Health != "ok" || d.Failure != "" {
					t.Errorf("after %d faults: %+v", sprung, d)
				}
			})
		}
	}
}

// Each submission is dropped in turn, just after a like request has filled the same buffers with other values.
func TestAnAbortedSubmissionNeverGivesTheResultBefore(t *testing.T) {
	skipIfShort(t)
	var dropping trap
	pool := newPool(t, Config{DeviceMemory: modestBudget, faults: device.Faults{Abort: dropping.springs}})
	seeded := func(seed uint64) map[string]request {
		file := fixture.OpenJPH(t, fixture.Generate(fixture.Spec{Seed: seed, Width: 40, Height: 30, Depth: 8}))
		gappy := floatScan(t, generate(3000, oneOf(1, 2, float32(seed))))
		gappy.Inputs[0].Nodata, gappy.Inputs[0].HasNodata = scan.KeyOfFloat32(2), true
		return map[string]request{
			"moments":           ofTask(t, taskWith(t, file, plan.Options{}), false),
			"pixels":            ofTask(t, taskWith(t, file, plan.Options{}), true),
			"a file's scan":     ofScan(t, momentsOf(t, source.FromBytes(file), container.Hints{})),
			"an array's scan":   ofScan(t, gappy),
			"a float reduction": ofScan(t, floatScan(t, generate(3000, oneOf(1, float32(seed))))),
		}
	}
	earlier := seeded(10)
	for name, ask := range seeded(200) {
		want := answerOf(t, pool, ask)
		for n := int64(1); ; n++ {
			requireEmptied(t, pool)
			answerOf(t, pool, earlier[name])
			requireEmptied(t, pool)
			dropping.set(n, n)
			requireAnswer(t, pool, ask, want, fmt.Sprint(name, ", without submission ", n))
			sprang := dropping.sprang()
			dropping.set(0, 0)
			if !sprang && n < 3 {
				t.Errorf("%s: neither an upload nor a batch was dropped", name)
			}
			if !sprang {
				break
			}
		}
	}
}

func TestASlowDeviceGetsABatchInManySubmissions(t *testing.T) {
	skipIfShort(t)
	var submissions trap
	pool := newPool(t, Config{DeviceMemory: 64 << 20, submissionTime: time.Nanosecond, faults: device.Faults{Abort: submissions.springs}})
	file := fixture.OpenJPH(t, fixture.Generate(fixture.Spec{Seed: 3, Width: 400, Height: 400, Depth: 8}), "-block_size", "{4,4}")
	runExact(t, pool, taskWith(t, file, plan.Options{}), taskOf(t, fixture.ClassicLossless))
	if d := pool.Devices()[0]; submissions.chances.Load() < 100 || d.Batches > 2 || d.Faults != 0 {
		t.Errorf("%d submissions for %+v", submissions.chances.Load(), d)
	}
}

func TestDevicesDoesNotWaitForADevice(t *testing.T) {
	var pool *Pool
	var seen atomic.Int64
	look := func() bool { // runs under the device's lock, which the look would never get
		seen.Add(int64(len(pool.Devices())))
		return false
	}
	pool = newPool(t, Config{DeviceMemory: modestBudget, faults: device.Faults{FailAllocation: look, Lose: look}})
	for _, ask := range requests(t) {
		answerOf(t, pool, ask)
	}
	if seen.Load() == 0 {
		t.Error("nothing looked")
	}
}

func TestWorkLeavesAFailedDeviceForAnother(t *testing.T) {
	var losing trap
	pool, task := newPool(t, Config{DevicesPerAdapter: 2, DeviceMemory: modestBudget, faults: device.Faults{Lose: losing.springs}}), taskOf(t, fixture.Checkerboard)
	runExact(t, pool, task)
	losing.set(1, 1)
	runExact(t, pool, task)
	first, second := pool.Devices()[0], pool.Devices()[1]
	if first.Health != "failed" || first.Failure != device.ErrLost.Error() || first.Memory.Used != 0 || first.Cache.Entries != 0 ||
		second.Health != "ok" || second.Faults != 0 {
		t.Errorf("got %+v\nand %+v", first, second)
	}
}
