package device

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/cogentcore/webgpu/wgpu"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// submitDestroyed makes wgpu abort the process from within a submission, as it does when a device is lost.
func submitDestroyed() {
	d, _ := Open(Adapters()[0], Options{})
	buffer, _ := d.NewBuffer(Storage, 4)
	encoder, _ := d.handle.CreateCommandEncoder(nil)
	_ = encoder.ClearBuffer(buffer.handle, 0, 4)
	commands, _ := encoder.Finish(&wgpu.CommandBufferDescriptor{})
	buffer.handle.Destroy()
	d.queue.Submit(commands)
}

func signalled(signal syscall.Signal) func() {
	return func() {
		_ = syscall.Kill(os.Getpid(), signal)
		nap(time.Minute)
	}
}

func TestOnlyACrashInADeviceIsRemembered(t *testing.T) {
	endings := map[string]func(){
		"abort": submitDestroyed, "panic": func() { panic("a bug") },
		"kill": signalled(syscall.SIGKILL), "quit": signalled(syscall.SIGQUIT),
	}
	if ending := os.Getenv("ENDING"); ending != "" {
		if _, err := WatchCrashes(os.Getenv("CRASH_FILE")); err == nil {
			endings[ending]()
		}
		os.Exit(0)
	}
	if len(Adapters()) == 0 {
		fixture.Need(t, "a Vulkan or Metal adapter", errors.New("none found"))
	}
	for ending := range endings {
		path := filepath.Join(t.TempDir(), "crash.txt")
		child := exec.Command(os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), "ENDING="+ending, "CRASH_FILE="+path)
		output, err := child.CombinedOutput()
		if err == nil {
			t.Fatalf("%s did not end the process:\n%s", ending, output)
		}
		for range 2 {
			if last, err := WatchCrashes(path); err != nil || (time.Since(last) < time.Minute) != (ending == "abort") {
				t.Errorf("after %s: %v, %v\n%s", ending, last, err, output)
			}
		}
	}
}
