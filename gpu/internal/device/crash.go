package device

import (
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"strings"
	"time"
)

// WatchCrashes has Go append its report to the file at path, should the process crash. If the file tells that
// WebGPU or a driver ended an earlier process, it returns when that was. wgpu aborts on a lost device, so
// the report is the only trace of one. A process that is killed writes none.
func WatchCrashes(path string) (last time.Time, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return last, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return last, err
	}
	defer file.Close() //nolint:errcheck // nothing is written through it; the runtime has its own descriptor
	info, err := file.Stat()
	if err != nil {
		return last, err
	}
	reports, err := io.ReadAll(file)
	if err != nil {
		return last, err
	}
	if crashedInDevice(string(reports)) {
		last = info.ModTime()
	}
	if time.Since(last) > CrashBackoff {
		if err := file.Truncate(0); err != nil {
			return last, err
		}
	}
	return last, debug.SetCrashOutput(file, debug.CrashOptions{})
}

// CrashBackoff is how long after such a crash no adapter should be used. Its report is kept for as long.
const CrashBackoff = time.Hour

// crashedInDevice looks for a fatal signal in a call from this package. Go reports the signal, and then
// in a paragraph of its own the goroutine that took it. SIGQUIT is someone's request for the stacks.
func crashedInDevice(reports string) bool {
	ours, signalled := reflect.TypeFor[Device]().PkgPath()+".", false
	for paragraph := range strings.SplitSeq(reports, "\n\n") {
		switch {
		case strings.Contains(paragraph, "\nPC="):
			signalled = !strings.Contains(paragraph, "SIGQUIT")
		case signalled && strings.HasPrefix(paragraph, "goroutine ") && !strings.HasPrefix(paragraph, "goroutine 0 "):
			if strings.Contains(paragraph, ours) {
				return true
			}
			signalled = false
		}
	}
	return false
}
