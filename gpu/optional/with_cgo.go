//go:build cgo

package optional

import (
	"github.com/subband-dev/subband/gpu"
	"github.com/subband-dev/subband/internal/engine/backend"
)

// New returns the pool of this machine's adapters.
func New(c Config) backend.Backend {
	return gpu.New(gpu.Config{DeviceMemory: c.DeviceMemory, DevicesPerAdapter: c.DevicesPerAdapter,
		HostCacheBytes: (c.HostCacheBytes + 3) / 4, SpillBytes: c.HostCacheBytes,
		Profile: c.Profile, WarmUp: c.WarmUp, CrashFile: c.CrashFile, Logger: c.Logger})
}

// Adapters lists the machine's adapters.
func Adapters() ([]backend.Adapter, error) { return gpu.Adapters(), nil }
