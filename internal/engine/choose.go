package engine

import (
	"slices"
	"time"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/forecast"
	"github.com/subband-dev/subband/internal/fault"
)

func (e *Engine) backend(name Backend) backend.Backend {
	if name == GPU {
		return e.gpu
	}
	return e.cpu
}

// choose gives each request its first backend. Those that leave it open go together, since they would share
// the GPU's dispatches. Call finished when all have run.
func (c *call) choose() (onGPU, onCPU []int, finished func()) {
	var open []int
	effort := forecast.Effort{InBackground: backend.IsBackground(c.ctx)}
	for i, w := range c.work {
		switch {
		case c.results[i].Err != nil:
		case w.request.Backend == GPU:
			onGPU = append(onGPU, i)
		case w.request.Backend == CPU, w.copyOnly:
			onCPU = append(onCPU, i)
		default:
			open = append(open, i)
			w.addTo(&effort)
		}
	}
	if len(open) == 0 || !c.autoMayUseGPU(effort) {
		return onGPU, append(onCPU, open...), func() {}
	}
	booking := c.forecasts.Book(effort, time.Now())
	if booking.OnCPU {
		return onGPU, append(onCPU, open...), func() { c.forecasts.Finish(booking, time.Now(), c.isTypical(open, CPU)) }
	}
	return append(onGPU, open...), onCPU, func() { c.forecasts.Finish(booking, time.Now(), c.isTypical(open, GPU)) }
}

func (w *Work) addTo(effort *forecast.Effort) {
	effort.Add(w.Selection.Samples()*int64(max(len(w.request.Images), 1)), w.Selection.ClassicDensity(w.request.Source.Size()))
}

// Forecast is roughly the time that w adds to a call of Run.
func (e *Engine) Forecast(w *Work) time.Duration {
	if w.Err != nil {
		return 0
	}
	var effort forecast.Effort
	for range max(len(w.Shapes), 1) {
		w.addTo(&effort)
	}
	switch asked := w.request.Backend; {
	case asked == GPU && e.hasHardware(), asked != CPU && e.autoMayUseGPU(forecast.Effort{}):
		return effort.OnGPU()
	case asked == GPU:
		return softwareSlowdown * effort.OnCPU()
	}
	return effort.OnCPU()
}

// softwareSlowdown is about lavapipe's time over the CPU backend's.
const softwareSlowdown = 16

// autoMayUseGPU looks for adapters only once the GPU is worth opening, since even the search is slow.
func (e *Engine) autoMayUseGPU(effort forecast.Effort) bool {
	return e.forecasts.WorthOpening(effort) && e.hasHardware()
}

// isTypical reports whether the call was what the forecasts describe: plain statistics, all made on the booked backend.
func (c *call) isTypical(booked []int, on Backend) bool {
	return len(booked) == len(c.work) && !slices.ContainsFunc(booked, func(i int) bool {
		w, r := c.work[i], &c.results[i]
		return w.query != nil || w.request.Pixels || r.Err != nil || r.Backend != on
	})
}

// fallBack sorts the requests that the GPU has tried. Those that it failed and the CPU may answer have their results say why.
func (c *call) fallBack(tried []int) (ended, forCPU []int) {
	for _, i := range tried {
		r := &c.results[i]
		if warning, ok := fallbackFrom(r.Err, c.work[i].request.Backend); ok {
			r.Warnings, r.Cache = fault.AddWarnings(r.Warnings, warning), cache.Hit
			forCPU = append(forCPU, i)
		} else {
			ended = append(ended, i)
		}
	}
	return ended, forCPU
}

// fallbackFrom reports whether the CPU should take over from a GPU that gave err, for a request that named this backend.
func fallbackFrom(err error, asked Backend) (why fault.Warning, ok bool) {
	if err == nil || asked == GPU {
		return why, false
	}
	switch code := fault.CodeOf(err); code {
	case fault.GPUNoDevice, fault.GPUUnsupportedOp, fault.GPUVRAMExceeded, fault.GPURuntimeError:
		return fault.Warning{Code: string(code), Detail: "the CPU answered, because " + err.Error()}, true
	default:
		return why, false
	}
}
