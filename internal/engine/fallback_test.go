package engine

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// Auto never takes a software adapter, so this puts its requests on the GPU as a real one would draw them.
func TestTheCPUAnswersWhatTheGPUCannotUnlessItIsStrict(t *testing.T) {
	e := New(Config{DeviceMemory: 16 << 10, Logger: slog.New(slog.DiscardHandler)})
	defer e.Close()
	if len(e.Devices()) == 1 {
		fixture.Need(t, "a Vulkan or Metal adapter", errors.New("none found"))
	}
	in, median := Input{Source: source.FromBytes(fixture.Read(t, fixture.Checkerboard))}, &analysis.Options{Percentiles: []float64{50}}
	c := e.newCall(t.Context(), []Request{
		{Input: in, Backend: Auto}, {Input: in, Backend: Auto, Analysis: median}, {Input: in, Backend: GPU}, {Input: in, Backend: GPU, Analysis: median},
	})
	for i := range c.results {
		c.results[i].Backend = GPU
	}
	for i, r := range c.run() {
		if c.requests[i].Backend == GPU {
			if fault.CodeOf(r.Err) != fault.GPUVRAMExceeded || r.Aggregates != nil {
				t.Errorf("strict request %d gives %+v", i, r)
			}
		} else if r.Err != nil || r.Backend != CPU || len(r.Warnings) != 1 || r.Warnings[0].Code != string(fault.GPUVRAMExceeded) ||
			r.Aggregates.Statistics().Bands[0].Mean != "60000.5" {
			t.Errorf("request %d gives %+v", i, r)
		}
	}
	if got := e.Totals(); got.Items != 4 || got.Failed != 2 || got.Samples != 2*64*64 || got.GPUSamples != 0 {
		t.Errorf("the totals are %+v", got)
	}
}

func TestACancelledRunAnswersNothing(t *testing.T) {
	e := New(Config{})
	defer e.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	in := Input{Source: source.FromBytes(fixture.Read(t, fixture.Checkerboard))}
	for i, r := range e.Run(ctx, []Request{{Input: in, Backend: CPU}, {Input: in, Backend: CPU, Analysis: &analysis.Options{Bins: 2}}}) {
		if !errors.Is(r.Err, context.Canceled) || r.Aggregates != nil {
			t.Errorf("request %d gives %+v", i, r)
		}
	}
}
