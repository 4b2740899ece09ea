package execute

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/pack"
)

// Work is counted in nanoseconds of an H100. These figures only have to be in rough proportion.
const (
	workPerTask      = 30 // a block in one stage, or a workgroup of a later one
	workPerCodedByte = 0.5
	workPerScanPiece = 1000
	workPerScanStep  = 100 // of a piece's programs
)

const (
	// Until it has been timed, a device is taken to be as much slower than an H100 as its budget is smaller.
	referenceBudget      = 60 << 30
	largestFirstSlowdown = 64

	// Fewer workgroups than this would end no sooner, so no dispatch is cut smaller.
	fewestWorkgroups = 32

	// On a device this much slower, a single dense classic block may outlast a submission.
	resumingSlowdown = 16
)

// pacer cuts a batch's dispatches into submissions that each run for about the target time. Drivers reset a
// GPU that one submission holds for too long, after 640 ms on Intel's xe, and a reset ends the process.
// It is safe for concurrent use.
type pacer struct {
	target        time.Duration
	firstSlowdown float64

	mu        sync.Mutex
	slowdowns map[string]float64 // by kernel: the device's nanoseconds for one of work
}

func newPacer(target time.Duration, budget int64) *pacer {
	first := min(max(referenceBudget/float64(budget), 1), largestFirstSlowdown)
	return &pacer{target: target, firstSlowdown: first, slowdowns: map[string]float64{}}
}

// submission is the dispatches that are queued together.
type submission struct {
	dispatches []dispatch
	forecasts  map[string]float64 // nanoseconds, by kernel
	full       bool               // it leaves some of its batch to another
}

// next takes the first submission off the dispatches, and may cut one of them in two. It changes their slice.
func (p *pacer) next(dispatches []dispatch, runs []placedRun) (sub submission, rest []dispatch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sub.forecasts = map[string]float64{}
	room := float64(p.target)
	for ; len(dispatches) > 0; dispatches = dispatches[1:] {
		d := &dispatches[0]
		kernel := d.stage.spec.TimedAs()
		slowdown, fewest := p.slowdown(kernel), min(uint32(fewestWorkgroups*d.stage.tasksEach), d.Count)
		count, work := d.tasksWithin(room/slowdown, fewest, runs)
		if sub.full = work*slowdown > room; sub.full && len(sub.dispatches) > 0 {
			break
		}
		taken := *d
		taken.Count = count
		sub.dispatches = append(sub.dispatches, taken)
		sub.forecasts[kernel] += work * slowdown
		room -= work * slowdown
		if count < d.Count {
			d.First, d.Count, sub.full = d.First+count, d.Count-count, true
			break
		}
	}
	return sub, dispatches
}

func (p *pacer) slowdown(kernel string) float64 { return cmp.Or(p.slowdowns[kernel], p.firstSlowdown) }

// tasksWithin counts the dispatch's first tasks that do at most so much work, but takes no fewer than fewest.
func (d *dispatch) tasksWithin(most float64, fewest uint32, runs []placedRun) (count uint32, work float64) {
	take := func(tasks uint32, each float64) (all bool) {
		fitting := uint32(min(max((most-work)/each, float64(fewest)-float64(count), 0), float64(tasks)))
		count, work = count+fitting, work+float64(fitting)*each
		return fitting == tasks
	}
	if !d.stage.resumable {
		take(d.Count, cmp.Or(d.taskWork, workPerTask))
		return count, work
	}
	// Nearly always they all fit, which their chunk's totals tell at once.
	if whole := d.blockWork(&d.chunk) * float64(d.Count); d.Count == d.chunk.Count && d.FirstPass == 0 && d.EndPass >= uint32(d.chunk.Passes) && whole <= most {
		return d.Count, whole
	}
	// Classic blocks differ a hundredfold, and each run holds some of like size.
	i, _ := slices.BinarySearchFunc(runs, d.First+1, func(r placedRun, task uint32) int { return cmp.Compare(r.firstTask+r.Count, task) })
	for ; count < d.Count; i++ {
		tasks := min(runs[i].firstTask+runs[i].Count, d.First+d.Count) - (d.First + count)
		if !take(tasks, d.blockWork(&runs[i].Run)) {
			break
		}
	}
	return count, work
}

// blockWork is that of one of the run's blocks, in the dispatch's passes.
func (d *dispatch) blockWork(run *pack.Run) float64 {
	passes := float64(max(run.Passes, 1))
	share := max(min(float64(d.EndPass), passes)-float64(d.FirstPass), 0) / passes
	return workPerTask + share*workPerCodedByte*float64(run.PayloadBytes)/float64(run.Count)
}

// learn corrects the slowdowns of a submission's kernels, each by its share of the forecast. One with little
// work says little: its time is that of its slowest block, however fast the device is.
func (p *pacer) learn(sub submission, took device.Timing) {
	var forecast float64
	for _, part := range sub.forecasts {
		forecast += part
	}
	var ratio float64
	switch {
	case took.AtLeast > p.target && float64(took.AtLeast) > forecast:
		ratio = float64(took.AtLeast) / forecast
	case float64(took.AtMost) < forecast && (sub.full || forecast > float64(p.target)/8):
		ratio = max(float64(took.AtMost)/forecast, 0.25)
	default:
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for kernel, part := range sub.forecasts {
		p.slowdowns[kernel] = p.slowdown(kernel) * (1 + (ratio-1)*part/forecast)
	}
}

// isSlowAtClassic reports whether classic blocks should run a few passes a dispatch.
func (p *pacer) isSlowAtClassic() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(stages()[pack.Classic], func(s stage) bool {
		return s.resumable && p.slowdown(s.spec.TimedAs()) > resumingSlowdown
	})
}
