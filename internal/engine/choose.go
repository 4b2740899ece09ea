package engine

import (
	"time"

	"github.com/subband-dev/subband/internal/engine/forecast"
)

// firstChoice gives the backend that a request tries first, unless weighAuto finds a faster one.
func (e *Engine) firstChoice(request *Request) Backend {
	if request.Backend == GPU || request.Backend != CPU && e.gpu.HasHardware() {
		return GPU
	}
	return CPU
}

// weighAuto moves the requests that may run on either backend to the CPU, if it would answer them sooner.
// They go together, since they would share the GPU's dispatches. Call finished when they have run.
func (c *call) weighAuto() (finished func()) {
	var free []*Result
	var effort forecast.Effort
	typical := true // of what the forecasts describe
	for i := range c.requests {
		request, r := &c.requests[i], &c.results[i]
		if r.Err == nil && r.Backend == GPU && request.Backend != GPU {
			free = append(free, r)
			effort.Add(r.Selection.Samples()*int64(max(len(request.Images), 1)), r.Selection.ClassicDensity(request.Source.Size()))
		}
		typical = typical && c.studies[i] == nil && !request.Pixels
	}
	if len(free) == 0 {
		return func() {}
	}
	booking, backend := c.forecasts.Book(effort, time.Now()), GPU
	if booking.OnCPU {
		backend = CPU
	}
	for _, r := range free {
		r.Backend = backend
	}
	return func() {
		for _, r := range free {
			typical = typical && r.Err == nil && r.Backend == backend
		}
		c.forecasts.Finish(booking, time.Now(), typical && len(free) == len(c.requests))
	}
}
