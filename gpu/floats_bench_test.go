package gpu

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/reduce"
	"github.com/subband-dev/subband/internal/scan"
)

var floatMiB = flag.Int("float-mib", 16, "the size of BenchmarkResidentFloats's array")

// BenchmarkResidentFloats sets the bandwidth of the float kernel, and that of a whole call of Scan, beside
// the copy kernel's on the same device. All are medians.
func BenchmarkResidentFloats(b *testing.B) {
	size := int64(*floatMiB) << 20
	values := generate(int(size/4), noise)
	s := floatScan(b, values)
	ask := func(pool *Pool) scan.Result {
		result, err := pool.Scan(b.Context(), s)
		if err != nil {
			b.Fatal(err)
		}
		return result
	}

	profiled := newPool(b, Config{Profile: true})
	copying := copyBandwidth(b, profiled, size)
	kernel := medianTime(b, profiled, reduce.Floats().Name, func() { ask(profiled) })
	profiled.Close()

	pool := newPool(b, Config{})
	requireClose(b, ask(pool).Tallies[0], values)
	pool.Forget(func(string) bool { return true })
	start := time.Now()
	ask(pool)
	cold := time.Since(start)
	var calls []time.Duration
	for b.Loop() {
		start := time.Now()
		ask(pool)
		calls = append(calls, time.Since(start))
	}
	b.ReportMetric(copying, "copy-GB/s")
	b.ReportMetric(bandwidth(size, kernel), "kernel-GB/s")
	b.ReportMetric(100*bandwidth(size, kernel)/copying, "kernel-%-of-copy")
	b.ReportMetric(bandwidth(size, median(calls)), "call-GB/s")
	b.ReportMetric(100*bandwidth(size, median(calls))/copying, "call-%-of-copy")
	b.ReportMetric(bandwidth(size, cold), "cold-GB/s")
}

func bandwidth(bytes int64, took time.Duration) float64 {
	return float64(bytes) / float64(took.Nanoseconds())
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

// copyBandwidth counts the bytes read and those written.
func copyBandwidth(b *testing.B, pool *Pool, size int64) float64 {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	session, err := pool.stations()[0].node.Acquire()
	check(err)
	defer session.Release()
	d := session.Device
	size = min(size, d.MaxBinding()/reduce.CopyBytes*reduce.CopyBytes)
	kernel, err := d.Kernel(reduce.Copy())
	check(err)
	var buffers [2]*device.Buffer
	for i := range buffers {
		buffers[i], err = d.NewBuffer(device.Storage, size)
		check(err)
		defer buffers[i].Close()
	}
	var commands device.Commands
	commands.Dispatch(kernel, int(size/reduce.CopyBytes), buffers[0].Whole(), buffers[1].Whole())
	return bandwidth(2*size, medianTime(b, pool, reduce.Copy().Name, func() { check(d.Submit(&commands)) }))
}
