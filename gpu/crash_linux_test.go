package gpu

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestAStartAfterACrashInTheDriverUsesNoAdapter(t *testing.T) {
	task := taskOf(t, fixture.Checkerboard)
	if path := os.Getenv("CRASH_FILE"); path != "" {
		abort := func() bool {
			runtime.LockOSThread()
			return syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGABRT) == nil
		}
		runOne(t, newPool(t, Config{CrashFile: path, faults: device.Faults{Lose: abort}}), task)
		return
	}
	config := Config{CrashFile: filepath.Join(t.TempDir(), "crash.txt"), DeviceMemory: modestBudget}
	runExact(t, newPool(t, config), task)
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), "CRASH_FILE="+config.CrashFile)
	if output, err := child.CombinedOutput(); err == nil {
		t.Fatalf("the process did not crash:\n%s", output)
	}

	pool := newPool(t, config)
	requireCode(t, runOne(t, pool, task).Err, fault.GPURuntimeError, "ended an earlier process", config.CrashFile)
	if devices := pool.Devices(); len(devices) != 1 || devices[0].Health != "failed" || devices[0].Opens != 0 {
		t.Errorf("got %+v", devices)
	}
	pool.Forget(func(string) bool { return true })

	longAgo := time.Now().Add(-device.CrashBackoff)
	if err := os.Chtimes(config.CrashFile, longAgo, longAgo); err != nil {
		t.Fatal(err)
	}
	runExact(t, newPool(t, config), task)
}
