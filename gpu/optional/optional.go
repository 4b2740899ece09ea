// Package optional gives the GPU backend to programs that must also build without cgo.
package optional

import (
	"log/slog"
	"os"
	"path/filepath"
)

// Config's zero value gives the defaults.
type Config struct {
	DeviceMemory      int64 // the budget of each device
	DevicesPerAdapter int
	HostCacheBytes    int64  // that of the engine, which leaves a quarter for the GPU's plans
	HostBytes         int64  // see gpu.Config
	Profile           bool   // time the kernels
	WarmUp            bool   // open the GPUs in the background, before work needs them
	CrashFile         string // see gpu.Config
	Logger            *slog.Logger
}

// CrashFileIn names the crash file of a data folder. Without one it is the user's, or none for a user with no home.
func CrashFileIn(folder string) string {
	if folder == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		folder = filepath.Join(cache, "subband")
	}
	return filepath.Join(folder, "crash.txt")
}
