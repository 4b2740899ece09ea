package engine

import "github.com/subband-dev/subband/internal/plan"

// choose gives the backend that a request tries first: GPU or CPU.
func (e *Engine) choose(request *Request, _ *plan.Selection) Backend {
	if request.Backend == GPU || request.Backend != CPU && e.gpu.HasHardware() {
		return GPU
	}
	return CPU
}
