// Package optional gives the GPU backend to programs that must also build without cgo.
package optional

import "log/slog"

// Config's zero value gives the defaults.
type Config struct {
	DeviceMemory      int64 // the budget of each device
	DevicesPerAdapter int
	HostCacheBytes    int64  // that of the engine, which leaves a quarter for the GPU's plans
	Profile           bool   // time the kernels
	WarmUp            bool   // open the GPUs in the background, before work needs them
	CrashFile         string // see gpu.Config
	Logger            *slog.Logger
}
