package server

import (
	"github.com/subband-dev/subband/gpu/optional"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/backend"
)

// startGPU returns at once. The GPUs warm up while the database starts, unless no request is likely to use them.
func (c *Config) startGPU() backend.Backend {
	gpu := c.GPU
	gpu.HostCacheBytes, gpu.Logger = c.Engine.HostCacheBytes, c.Logger
	gpu.Profile, gpu.WarmUp = true, c.Backend != engine.CPU
	gpu.CrashFile = optional.CrashFileIn(c.Data)
	return optional.New(gpu)
}
