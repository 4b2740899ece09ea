package engine_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/cpu"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// fakeGPU claims to be hardware, and either answers as the CPU does or fails.
type fakeGPU struct {
	*cpu.Backend
	failure  error
	searches atomic.Int64 // for adapters
}

func newFakeGPU(failure error) *fakeGPU {
	return &fakeGPU{Backend: cpu.New(cpu.Config{}), failure: failure}
}

func (f *fakeGPU) Devices() []backend.Device {
	f.searches.Add(1)
	return []backend.Device{{Name: "fake", Kind: "gpu"}}
}

func (f *fakeGPU) Run(ctx context.Context, tasks []backend.Task) []backend.Result {
	if f.failure != nil {
		return backend.Failures(len(tasks), f.failure)
	}
	return f.Backend.Run(ctx, tasks)
}

func (f *fakeGPU) ScanAll(ctx context.Context, scans []*scan.Scan) []backend.Result {
	if f.failure != nil {
		return backend.Failures(len(scans), f.failure)
	}
	return f.Backend.ScanAll(ctx, scans)
}

func autoOn(t *testing.T, config engine.Config) asker {
	return asker{T: t, backend: engine.Auto}.with(config)
}

// manyHT is work that a GPU finishes sooner than any number of cores.
func manyHT(t *testing.T) []engine.Request {
	return slices.Repeat([]engine.Request{{Input: inputOf(fixture.Read(t, fixture.Checkerboard))}}, 200*runtime.GOMAXPROCS(0))
}

func TestAutoTakesTheBackendThatIsSooner(t *testing.T) {
	a := autoOn(t, engine.Config{GPU: newFakeGPU(nil)})
	for i, r := range a.runAll(manyHT(t)...) {
		if r.Err != nil || r.Backend != engine.GPU {
			t.Fatalf("file %d of many: %v on %s", i, r.Err, r.Backend)
		}
	}
	a = autoOn(t, engine.Config{GPU: newFakeGPU(nil)})
	if r := a.run(engine.Request{Input: inputOf(fixture.Read(t, fixture.ClassicLayers))}); r.Backend != engine.CPU {
		t.Errorf("one small classic file ran on the %s", r.Backend)
	}
}

func TestAutoLeavesASoftwareAdapterAlone(t *testing.T) {
	a := onGPU(t)
	if a.engine.Devices()[0].Kind == "gpu" {
		t.Skip("this machine has a real GPU")
	}
	a.backend = engine.Auto
	if r := a.runAll(manyHT(t)...)[0]; r.Backend != engine.CPU || len(r.Warnings) > 0 {
		t.Errorf("got %+v", r)
	}
}

func TestAutoOpensTheGPUOnceThatWouldHavePaid(t *testing.T) {
	gpu := newFakeGPU(nil)
	a := autoOn(t, engine.Config{GPU: gpu, GPUOpening: 10 * time.Millisecond})
	if r := a.runAll(manyHT(t)...)[0]; r.Backend != engine.CPU || gpu.searches.Load() > 0 {
		t.Fatalf("little work ran on the %s, after %d searches for adapters", r.Backend, gpu.searches.Load())
	}
	for range 20 {
		if a.runAll(manyHT(t)...)[0].Backend == engine.GPU {
			return
		}
	}
	t.Error("the GPU was never opened")
}

func TestTheCPUAnswersWhatTheGPUCannotUnlessItIsStrict(t *testing.T) {
	for _, code := range []fault.Code{fault.GPUNoDevice, fault.GPUUnsupportedOp, fault.GPUVRAMExceeded, fault.GPURuntimeError} {
		a := autoOn(t, engine.Config{GPU: newFakeGPU(fault.New(code, "it failed"))})
		requests := manyHT(t)
		requests[1].Analysis = &analysis.Options{Percentiles: []float64{50}}
		for i, r := range a.runAll(requests...) {
			if r.Err != nil || r.Backend != engine.CPU || len(r.Warnings) != 1 || r.Warnings[0].Code != string(code) ||
				r.Aggregates.Statistics().Bands[0].Mean != "60000.5" {
				t.Fatalf("after %s, request %d gives %+v", code, i, r)
			}
		}
		a.backend = engine.GPU
		for i, r := range a.runAll(requests[:2]...) {
			if fault.CodeOf(r.Err) != code || r.Aggregates != nil {
				t.Errorf("after %s, strict request %d gives %+v", code, i, r)
			}
		}
		n := int64(len(requests))
		if got := a.engine.Totals(); got.Items != n+2 || got.Failed != 2 || got.Samples != n*64*64 || got.GPUSamples != 0 {
			t.Errorf("the totals are %+v", got)
		}
	}
}

// stalledGPU holds back the calls that have the file "slow", until its channel is closed.
type stalledGPU struct {
	*fakeGPU
	resume chan struct{}
}

func (s stalledGPU) Run(ctx context.Context, tasks []backend.Task) []backend.Result {
	if slices.ContainsFunc(tasks, func(task backend.Task) bool { return task.ID == "slow" }) {
		select {
		case <-s.resume:
		case <-time.After(time.Minute):
			return backend.Failures(len(tasks), errors.New("no other result was handed over"))
		}
	}
	return s.fakeGPU.Run(ctx, tasks)
}

func TestTheLastOfManyResultsDoesNotWaitForTheFirst(t *testing.T) {
	gpu := stalledGPU{newFakeGPU(nil), make(chan struct{})}
	e := engine.New(engine.Config{GPU: gpu})
	defer e.Close()
	requests := slices.Repeat([]engine.Request{{Input: inputOf(fixture.Read(t, fixture.Checkerboard)), Backend: engine.GPU}}, 1000)
	for i := range 800 {
		requests[i].ID = "slow"
	}
	taken := make([]atomic.Int64, len(requests))
	e.RunEach(t.Context(), e.Prepare(requests...), func(i int, r *engine.Result) {
		if taken[i].Add(1); i == len(requests)-1 {
			close(gpu.resume)
		}
		if r.Err != nil || r.Aggregates.Statistics().Bands[0].Mean != "60000.5" {
			t.Errorf("request %d gives %+v", i, r)
		}
	})
	for i := range taken {
		if times := taken[i].Load(); times != 1 {
			t.Errorf("result %d was handed over %d times", i, times)
		}
	}
}

func TestAFilesFaultDoesNotFallBack(t *testing.T) {
	a := autoOn(t, engine.Config{GPU: newFakeGPU(fault.New(fault.Malformed, "a block is damaged"))})
	if r := a.runAll(manyHT(t)...)[0]; fault.CodeOf(r.Err) != fault.Malformed {
		t.Errorf("got %+v", r)
	}
}

func TestACancelledRunAnswersNothing(t *testing.T) {
	e, in := sharedEngine(), inputOf(fixture.Read(t, fixture.Checkerboard))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	work := e.Prepare(engine.Request{Input: in, Backend: engine.CPU}, engine.Request{Input: in, Backend: engine.CPU, Analysis: &analysis.Options{Bins: 2}})
	for i, r := range e.Run(ctx, work) {
		if !errors.Is(r.Err, context.Canceled) || r.Aggregates != nil {
			t.Errorf("request %d gives %+v", i, r)
		}
	}
}
