// Package forecast tells whether the GPUs or the CPU would finish some work sooner. It starts from costs
// measured on one machine, and corrects them by what it measures on this one.
package forecast

import (
	"math"
	"runtime"
	"sync"
	"time"
)

// Effort is an amount of decoding. The zero value is none.
type Effort struct {
	samples, classicBytes float64
	density               float64 // the most classic bytes a sample

	InBackground bool // no client waits for this very work
}

// Add includes samples that have this many bytes of classic blocks each.
func (e *Effort) Add(samples int64, density float64) {
	e.samples += float64(samples)
	e.classicBytes += float64(samples) * density
	e.density = max(e.density, density)
}

// OnGPU is the time that the effort adds to a GPU's batch.
func (e Effort) OnGPU() time.Duration { return time.Duration(gpuCosts.of(e)) }

// OnCPU is the time that the effort takes on all cores.
func (e Effort) OnCPU() time.Duration {
	return time.Duration(coreCosts.of(e) / float64(runtime.GOMAXPROCS(0)))
}

// costs are in nanoseconds. A floor is the time of the slowest block, which no number of cores shortens.
type costs struct {
	sample, classicByte                  float64
	floor, classicFloor, floorPerDensity float64
}

func (c costs) of(e Effort) float64 { return e.samples*c.sample + e.classicBytes*c.classicByte }

// Those of an H100 and of one Xeon core, from cmd/bench.
var (
	gpuCosts  = costs{sample: 0.06, classicByte: 0.15, floor: 1.3e6, classicFloor: 5e6, floorPerDensity: 4e6}
	coreCosts = costs{sample: 5, classicByte: 130, floor: 0.2e6, floorPerDensity: 0.5e6}
)

const (
	// Cores also serve requests, so they get work only for a clear gain.
	clearGain  = 1.5
	worthwhile = float64(time.Millisecond)
	// A job needs the cores to read its other files and to record their results, and ends only with the last of them.
	// So a batch must also gain this many times the time for which it would take all cores.
	backgroundCharge = 4

	// A correction fades, so that a backend that had a bad moment is tried again.
	halfLife = time.Minute
	// One measurement moves a correction by a part of its error, within a bound: it may include opening a device.
	learningRate = 0.25
	largestError = 2 // as a power of two
)

// Forecaster is safe for concurrent use, and its zero value is ready.
type Forecaster struct {
	mu       sync.Mutex
	gpu, cpu backend
	unpaid   float64 // of the cost of opening the GPU, in nanoseconds
}

// New returns a Forecaster for a process in which opening the GPU takes so long.
func New(opening time.Duration) *Forecaster { return &Forecaster{unpaid: float64(opening)} }

// WorthOpening reports whether the GPU would have saved the cost of opening it, on this effort and all earlier ones.
// However much work follows, that loses at most the cost once.
func (f *Forecaster) WorthOpening(e Effort) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unpaid > 0 && e.samples > 0 {
		now := time.Now()
		gpu, cpu := f.gpu.offer(e, gpuCosts, 1, now), f.cpu.offer(e, coreCosts, runtime.GOMAXPROCS(0), now)
		f.unpaid -= max(cpu.expected-gpu.expected, 0)
	}
	return f.unpaid <= 0
}

type backend struct {
	backlog     float64       // booked work, in uncorrected nanoseconds
	corrections [2]correction // without and with classic blocks
}

// correction is measured time over forecast time, as a power of two.
type correction struct {
	power float64
	at    time.Time
}

func (c *correction) powerAt(now time.Time) float64 {
	return c.power * math.Exp2(-float64(now.Sub(c.at))/float64(halfLife))
}

// Booking is work that a backend has been given.
type Booking struct {
	OnCPU bool

	backend        *backend
	correction     *correction
	work, expected float64 // uncorrected: its own time, and until it is done
	power          float64 // of the correction that applied
	start          time.Time
}

func (b *backend) offer(e Effort, c costs, units int, now time.Time) Booking {
	offer := Booking{backend: b, correction: &b.corrections[0], start: now}
	floor := c.floor
	if e.density > 0 {
		offer.correction, floor = &b.corrections[1], floor+c.classicFloor+c.floorPerDensity*min(e.density, 4)
	}
	offer.work = c.of(e) / float64(units)
	offer.expected, offer.power = floor+b.backlog+offer.work, offer.correction.powerAt(now)
	return offer
}

func (b *Booking) forecast() float64 { return b.expected * math.Exp2(b.power) }

// Book gives work to the backend that should finish it first. Finish must follow.
func (f *Forecaster) Book(e Effort, now time.Time) Booking {
	f.mu.Lock()
	defer f.mu.Unlock()
	booking, cpu := f.gpu.offer(e, gpuCosts, 1, now), f.cpu.offer(e, coreCosts, runtime.GOMAXPROCS(0), now)
	margin := worthwhile
	if e.InBackground {
		margin += backgroundCharge * cpu.work
	}
	if cpu.forecast()*clearGain+margin < booking.forecast() {
		booking = cpu
		booking.OnCPU = true
	}
	booking.backend.backlog += booking.work
	return booking
}

// Finish ends a booking. With learn, its time is taken as a measure of the backend.
func (f *Forecaster) Finish(b Booking, now time.Time, learn bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	b.backend.backlog = max(b.backend.backlog-b.work, 0)
	if learn {
		measured := math.Log2(float64(now.Sub(b.start)) / b.expected)
		measured = min(max(measured, b.power-largestError), b.power+largestError)
		power := b.correction.powerAt(now)
		*b.correction = correction{power + learningRate*(measured-power), now}
	}
}
