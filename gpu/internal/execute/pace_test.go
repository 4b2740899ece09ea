package execute

import (
	"slices"
	"testing"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/pack"
)

// A batch of 80,000 classic blocks, the costliest first. It is 100 ms of work.
func classicBatch() (dispatches []dispatch, runs []placedRun, bytesOf func(task uint32) float64) {
	const perRun = 20_000
	sizes := []uint32{8000, 1500, 400, 20}
	var s schedule
	for i, size := range sizes {
		runs = append(runs, placedRun{Run: pack.Run{Passes: 30, Count: perRun, PayloadBytes: perRun * size}, firstTask: uint32(i * perRun)})
	}
	s.addDispatches(pack.Run{Kind: pack.Classic, Passes: 30, Count: uint32(len(sizes)) * perRun}, nil, classicShape{passes: 255, workgroups: 1})
	return s.dispatches, runs, func(task uint32) float64 { return float64(sizes[task/perRun]) }
}

// simulate runs the batch on a model of a device, and returns each submission's time.
func simulate(t *testing.T, p *pacer, slowdown float64) (times []time.Duration) {
	t.Helper()
	dispatches, runs, bytesOf := classicBatch()
	whole, done := slices.Clone(dispatches), 0
	for len(dispatches) > 0 {
		var sub submission
		sub, dispatches = p.next(dispatches, runs)
		took := 10 * time.Millisecond
		for _, d := range sub.dispatches {
			want := &whole[done]
			if d.stage.spec != want.stage.spec || d.First != want.First || d.Count == 0 || d.Count > want.Count {
				t.Fatalf("%+v is not the start of %+v", d, *want)
			}
			if want.First, want.Count = want.First+d.Count, want.Count-d.Count; want.Count == 0 {
				done++
			}
			for task := d.First; task < d.First+d.Count; task++ {
				took += time.Duration(slowdown * 20)
				if d.stage.resumable {
					took += time.Duration(slowdown * 0.5 * bytesOf(task))
				}
			}
		}
		p.learn(sub, device.Timing{AtLeast: took, AtMost: took})
		times = append(times, took)
	}
	if done != len(whole) {
		t.Fatalf("%d of %d dispatches ran whole", done, len(whole))
	}
	return times
}

func TestSubmissionsKeepToTheirTime(t *testing.T) {
	const target = 200 * time.Millisecond
	if times := simulate(t, newPacer(target, 60<<30), 1); len(times) != 1 {
		t.Errorf("a large GPU's first batch was cut: %v", times)
	}
	// The guess from the budget is too slow, about right, and too fast.
	for _, c := range []struct {
		budget   int64
		slowdown float64
	}{{1 << 30, 2}, {2 << 30, 30}, {6 << 30, 40}} {
		p := newPacer(target, c.budget)
		first, second := simulate(t, p, c.slowdown), simulate(t, p, c.slowdown)
		if slices.Max(slices.Concat(first[1:], second)) > target*5/4 || len(second) > 2+int(c.slowdown*0.6) {
			t.Errorf("%+v: the submissions took %v, and then %v", c, first, second)
		}
	}
}

func TestAStalledHostDoesNotSlowTheDevice(t *testing.T) {
	p := newPacer(200*time.Millisecond, 60<<30)
	dispatches, runs, _ := classicBatch()
	sub, _ := p.next(dispatches, runs)
	p.learn(sub, device.Timing{AtLeast: time.Millisecond, AtMost: 10 * time.Second})
	if times := simulate(t, p, 1); len(times) != 1 {
		t.Errorf("the next batch was cut: %v", times)
	}
}
