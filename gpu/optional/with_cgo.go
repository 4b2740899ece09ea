//go:build cgo

package optional

import (
	"github.com/subband-dev/subband/gpu"
	"github.com/subband-dev/subband/internal/engine/backend"
)

// New returns the pool of this machine's adapters.
func New(c Config) backend.Backend {
	return gpu.New(gpu.Config{DeviceMemory: c.DeviceMemory, DevicesPerAdapter: c.DevicesPerAdapter,
		HostCacheBytes: (c.HostCacheBytes + 3) / 4, HostBytes: c.HostBytes, SpillBytes: min(c.HostCacheBytes, c.HostBytes/4),
		Profile: c.Profile, WarmUp: c.WarmUp, CrashFile: c.CrashFile, Logger: c.Logger})
}

// Adapters lists the machine's adapters.
func Adapters(c Config) ([]backend.Adapter, error) { return gpu.Adapters(c.HostBytes), nil }
