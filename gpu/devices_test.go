package gpu

import (
	"flag"
	"image"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var budgetMiB = flag.Int64("budget-mib", 5, "the budget that tests give ten times as much data")

func smallBudget() int64 { return *budgetMiB << 20 }

// largeImage is one tile of about that many samples.
func largeImage(t *testing.T, samples int64, args ...string) []byte {
	side := int(math.Sqrt(float64(samples)))
	return fixture.OpenJPH(t, fixture.Generate(fixture.Spec{Seed: 5, Width: side + 3, Height: side, Depth: 12}), args...)
}

func TestOneDeviceAndThreeGiveTheSameDigits(t *testing.T) {
	// A budget of 2 MiB cuts these images into parts of about 40,000 samples.
	one, three := newPool(t, Config{}), newPool(t, Config{DevicesPerAdapter: 3, DeviceMemory: 2 << 20})
	lossless, lossy := largeImage(t, 200_000), largeImage(t, 200_000, "-qstep", "0.001")
	runExact(t, three, taskWith(t, lossless, plan.Options{}))
	for _, d := range three.Devices() {
		if d.Blocks == 0 {
			t.Errorf("a device had no part of the image: %+v", d)
		}
	}
	region := image.Rect(31, 17, 400, 333)
	words := source.FromBytes(int16Array(200_000))
	for name, ask := range map[string]request{
		"pixels":       ofTask(t, taskWith(t, lossless, plan.Options{Region: &region}), true),
		"9/7 moments":  ofTask(t, taskWith(t, lossy, plan.Options{}), false),
		"tiles":        ofTask(t, taskOf(t, fixture.HTTiled), false),
		"a scan":       ofScan(t, momentsOf(t, source.FromBytes(lossless), container.Hints{})),
		"integers":     ofScan(t, momentsOf(t, words, container.Hints{})),
		"plain floats": ofScan(t, floatScan(t, generate(200_000, noise))),
	} {
		want := answerOf(t, one, ask)
		requireAnswer(t, three, ask, want, name)
		before := uploaded(three)
		requireAnswer(t, three, ask, want, name+" again")
		if got := uploaded(three) - before; got != 0 {
			t.Errorf("%s: a second request uploaded %d bytes", name, got)
		}
		requireEmptied(t, three)
	}
}

// int16Array is a .npy file of that many random 16-bit integers.
func int16Array(n int) []byte {
	data, r := make([]byte, 2*n), rand.New(rand.NewPCG(6, 0))
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return append(npyHeader("<i2", strconv.Itoa(n)+",", false), data...)
}

func TestASmallBudgetTakesTenTimesAsMuch(t *testing.T) {
	skipIfShort(t)
	budget := smallBudget()
	pool := newPool(t, Config{DeviceMemory: budget, SpillBytes: budget})
	// The image's coefficients, and the array itself, are each more than five budgets. They run at once.
	picture := taskWith(t, largeImage(t, 5*budget/4), plan.Options{})
	words := momentsOf(t, source.FromBytes(int16Array(int(5*budget/2))), container.Hints{})
	want := answerOf(t, newPool(t, Config{}), ofScan(t, words))

	var outcome backend.Result
	var decoding sync.WaitGroup
	decoding.Go(func() { outcome = runOne(t, pool, picture) })
	got, err := ofScan(t, words)(pool)
	decoding.Wait()
	requireExact(t, picture, outcome)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the array gave %v, %v; want %v", got, err, want)
	}
	if d := pool.Devices()[0]; d.Memory.Spilled > budget || d.Cache.Evictions == 0 || d.Faults != 0 {
		t.Errorf("got %+v", d)
	}
	requireEmptied(t, pool)
}

func TestIdleArraysMakeWayForPreparedExecutions(t *testing.T) {
	const budget = 2 << 20
	pool, task := newPool(t, Config{DeviceMemory: budget}), taskOf(t, fixture.HTLossless)
	answerOf(t, pool, ofScan(t, floatScan(t, generate(budget/4, noise))))
	for _, want := range []cache.Outcome{cache.Miss, cache.Hit} {
		for i := range 20 {
			if got := runOne(t, pool, renamed(task, i)); got.Err != nil || got.Cache != want {
				t.Fatalf("file %d: a %v, with error %v", i, got.Cache, got.Err)
			}
		}
	}
}

func TestWhatCannotBeCutSmallEnoughNamesBothSizes(t *testing.T) {
	pool := newPool(t, Config{DeviceMemory: 40 << 10})
	_, arrayErr := pool.Scan(t.Context(), floatScan(t, generate(100_000, noise)))
	for _, err := range []error{runOne(t, pool, taskOf(t, fixture.HTLossless)).Err, arrayErr} {
		requireCode(t, err, fault.GPUVRAMExceeded, "budget")
		sizes := regexp.MustCompile(`needs (\d+) bytes.* there are (\d+)`).FindStringSubmatch(err.Error())
		if sizes == nil {
			t.Fatalf("no sizes in %q", err)
		}
		needed, _ := strconv.Atoi(sizes[1])
		available, _ := strconv.Atoi(sizes[2])
		if needed <= available || available > 40<<10 {
			t.Errorf("the sizes make no sense: %v", err)
		}
	}
	requireEmptied(t, pool)
}

func TestAllKindsOfWorkShareACrowdedDevice(t *testing.T) {
	const budget = 5 << 20
	pool, task := newPool(t, Config{DeviceMemory: budget, SpillBytes: budget / 4}), taskOf(t, fixture.Checkerboard)
	asks := []request{ofScan(t, momentsOf(t, source.FromBytes(int16Array(budget/8)), container.Hints{})), ofTask(t, task, true)}
	for i := range 4 {
		asks = append(asks, ofScan(t, floatScan(t, generate(budget/16+i, noise))))
	}
	var wants []any
	for _, ask := range asks {
		wants = append(wants, answerOf(t, pool, ask))
	}
	var asking sync.WaitGroup
	for i, ask := range asks {
		asking.Go(func() {
			for range 4 {
				if got, err := ask(pool); err != nil || !reflect.DeepEqual(got, wants[i]) {
					t.Errorf("request %d has another answer, with error %v", i, err)
				}
			}
		})
	}
	asking.Wait()
	requireEmptied(t, pool)
}
