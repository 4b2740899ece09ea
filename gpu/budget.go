package gpu

import "github.com/subband-dev/subband/gpu/internal/device"

// defaultBudget is how much of an adapter's memory is ours to use. It is taken only as needed.
func defaultBudget(adapter device.Adapter) int64 {
	if adapter.Software || adapter.Integrated {
		return 1 << 30
	}
	return 4 << 30
}
