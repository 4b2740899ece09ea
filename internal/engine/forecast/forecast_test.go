package forecast

import (
	"runtime"
	"testing"
	"time"
)

const tile = 256 * 256 * 3

func effort(samples int64, density float64) (e Effort) {
	e.Add(samples, density)
	return e
}

func withCores(t *testing.T, cores int) {
	before := runtime.GOMAXPROCS(cores)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func TestOnlySmallClassicWorkGoesToTheCPU(t *testing.T) {
	withCores(t, 16)
	for name, c := range map[string]struct {
		effort Effort
		onCPU  bool
	}{
		"a classic tile":     {effort(tile, 0.1), true},
		"2048 classic tiles": {effort(2048*tile, 0.1), false},
		"a classic scene":    {effort(120e6, 1.1), false},
		"an HT tile":         {effort(tile, 0), false},
		"HT frames":          {effort(400e6, 0), false},
	} {
		if got := new(Forecaster).Book(c.effort, time.Now()).OnCPU; got != c.onCPU {
			t.Errorf("%s: on the CPU is %v", name, got)
		}
	}
}

func TestABusyCPULeavesWorkToTheGPU(t *testing.T) {
	withCores(t, 4)
	var f Forecaster
	var booked []Booking
	now, e := time.Now(), effort(tile, 0.1)
	for range 64 {
		booked = append(booked, f.Book(e, now))
	}
	if !booked[0].OnCPU || booked[63].OnCPU {
		t.Errorf("on the CPU: the first %v, the last %v", booked[0].OnCPU, booked[63].OnCPU)
	}
	for _, b := range booked {
		f.Finish(b, now, false)
	}
	if !f.Book(e, now).OnCPU {
		t.Error("the CPU is idle again, and gets nothing")
	}
}

// Eight batches of tiles that wait for the same cores take the GPU several times its forecast.
func TestAJobSpillsToTheCPUOnlyFromALongQueue(t *testing.T) {
	withCores(t, 16)
	var f Forecaster
	now := time.Now()
	onCPU := func(batches int, e Effort, took time.Duration) (count int) {
		e.InBackground = true
		var booked []Booking
		for range batches {
			booked = append(booked, f.Book(e, now))
		}
		for _, b := range booked {
			if f.Finish(b, now.Add(took), true); b.OnCPU {
				count++
			}
		}
		return count
	}
	if onCPU(1, effort(tile, 0.1), time.Millisecond) != 1 {
		t.Error("a job of one small classic file ran on the GPU")
	}
	for job := range 5 {
		if n := onCPU(8, effort(256*tile, 0), 35*time.Millisecond); n > 0 {
			t.Errorf("job %d ran %d batches on the CPU", job, n)
		}
	}
	onCPU(16, effort(256*tile, 0), time.Second)
	if onCPU(16, effort(256*tile, 0), time.Second) == 0 {
		t.Error("the CPU does not help a slow GPU")
	}
}

func TestASlowGPUIsAvoidedAndTriedAgainLater(t *testing.T) {
	withCores(t, 16)
	var f Forecaster
	now, e := time.Now(), effort(25e6, 0)
	run := func() bool {
		b, took := f.Book(e, now), 200*time.Millisecond
		if b.OnCPU {
			took = 10 * time.Millisecond
		}
		now = now.Add(took)
		f.Finish(b, now, true)
		return b.OnCPU
	}
	onGPU := 0
	for range 100 {
		if !run() {
			onGPU++
		}
	}
	if onGPU < 2 || onGPU > 10 {
		t.Errorf("%d of 100 runs were on a GPU 20 times slower than the CPU", onGPU)
	}
	if now = now.Add(10 * time.Minute); run() {
		t.Error("the GPU is never tried again")
	}
}

func TestOpeningADeviceDoesNotCondemnIt(t *testing.T) {
	withCores(t, 16)
	var f Forecaster
	now, e := time.Now(), effort(25e6, 0)
	f.Finish(f.Book(e, now), now.Add(3*time.Second), true)
	if f.Book(e, now.Add(3*time.Second)).OnCPU {
		t.Error("one slow run sent the next to the CPU")
	}
}
