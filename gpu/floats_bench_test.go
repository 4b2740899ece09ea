package gpu

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/reduce"
	"github.com/subband-dev/subband/internal/engine/backend"
)

var floatMiB = flag.Int("float-mib", 16, "the size of BenchmarkResidentFloats's array")

// BenchmarkResidentFloats sets the bandwidth of the float kernel beside the copy kernel's on the same device:
// by the device's clock, and by the host's for a whole call. All are medians.
func BenchmarkResidentFloats(b *testing.B) {
	size := int64(*floatMiB) << 20
	values := slices.Repeat(generate(1<<20/4, noise), *floatMiB)
	s := floatScan(b, values)
	ask := func(pool *Pool) backend.Result {
		result, err := pool.Scan(b.Context(), s)
		if err != nil {
			b.Fatal(err)
		}
		return result
	}

	profiled := newPool(b, Config{Profile: true})
	copyOnce, moved := copier(b, profiled, size)
	copying := bandwidth(moved, medianTime(b, profiled, reduce.Copy().Name, copyOnce))
	kernel := medianTime(b, profiled, reduce.Floats().Name, func() { ask(profiled) })
	profiled.Close()

	pool := newPool(b, Config{})
	requireClose(b, ask(pool).Tallies[0], values)
	pool.Forget(func(string) bool { return true })
	cold := timeOf(func() { ask(pool) })
	copyOnce, _ = copier(b, pool, size)
	var calls, copyCalls []time.Duration
	for b.Loop() {
		calls = append(calls, timeOf(func() { ask(pool) }))
		copyCalls = append(copyCalls, timeOf(copyOnce))
	}
	b.ReportMetric(copying, "copy-GB/s")
	b.ReportMetric(bandwidth(size, kernel), "kernel-GB/s")
	b.ReportMetric(100*bandwidth(size, kernel)/copying, "kernel-%-of-copy")
	b.ReportMetric(bandwidth(size, median(calls)), "call-GB/s")
	b.ReportMetric(bandwidth(moved, median(copyCalls)), "copy-call-GB/s")
	b.ReportMetric(100*bandwidth(size, median(calls))/bandwidth(moved, median(copyCalls)), "call-%-of-copy-call")
	b.ReportMetric(bandwidth(size, cold), "cold-GB/s")
}

func bandwidth(bytes int64, took time.Duration) float64 {
	return float64(bytes) / float64(took.Nanoseconds())
}

func timeOf(do func()) time.Duration {
	start := time.Now()
	do()
	return time.Since(start)
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

// medianTime is what the device's clock gives for a kernel in one call of run.
func medianTime(b *testing.B, pool *Pool, kernel string, run func()) time.Duration {
	times := make([]time.Duration, 21)
	for i := range times {
		run()
		profile, err := pool.Profile()
		if err != nil {
			b.Fatal(err)
		}
		times[i] = profile[kernel]
	}
	return median(times)
}

// copier returns a function that runs the copy kernel and waits for it, and the bytes that it reads and writes.
func copier(b *testing.B, pool *Pool, size int64) (copyOnce func(), moved int64) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	session, err := pool.workers()[0].device.Acquire()
	check(err)
	defer session.Release()
	d := session.Device
	size = min(size, d.MaxBinding()/reduce.CopyBytes*reduce.CopyBytes)
	kernel, err := d.Kernel(reduce.Copy())
	check(err)
	var buffers [2]*device.Buffer // which go with the pool
	for i := range buffers {
		buffers[i], err = d.NewBuffer(device.Storage, size)
		check(err)
	}
	var commands device.Commands
	commands.Dispatch(kernel, int(size/reduce.CopyBytes), buffers[0].Whole(), buffers[1].Whole())
	return func() {
		check(d.Submit(&commands))
		check(d.WaitIdle())
	}, 2 * size
}
