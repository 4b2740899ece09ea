package device_test

import (
	"errors"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/devicetest"
)

// clearOnce opens a device, submits one command to it, and closes it.
func clearOnce(adapter device.Adapter, faults device.Faults, target func(*device.Buffer) device.Range) error {
	d, err := device.Open(adapter, device.Options{Timeout: 2 * time.Minute, Faults: faults})
	if err != nil {
		return err
	}
	defer d.Close()
	buffer, err := d.NewBuffer(device.Storage, 4)
	if err != nil {
		return err
	}
	var commands device.Commands
	commands.Clear(target(buffer))
	return errors.Join(d.Submit(&commands), d.WaitIdle())
}

func abortOnce(adapter device.Adapter) error {
	return clearOnce(adapter, device.Faults{Abort: func() bool { return true }}, (*device.Buffer).Whole)
}

// A failure here ends the process, at the second device's submission.
func TestADeviceWorksAfterOneWhoseFirstSubmissionFailed(t *testing.T) {
	closed := func(b *device.Buffer) device.Range { b.Close(); return b.Whole() }
	for name, fail := range map[string]func(device.Adapter) error{
		"aborted": abortOnce,
		"refused": func(a device.Adapter) error { return clearOnce(a, device.Faults{}, closed) },
	} {
		t.Run(name, func(t *testing.T) {
			adapter := devicetest.Adapter(t)
			if fail(adapter) == nil {
				t.Fatal("the first submission did not fail")
			}
			if err := clearOnce(adapter, device.Faults{}, (*device.Buffer).Whole); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestFailedDevicesLeaveNoThreadsInTheDriver(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lists a process's threads as files")
	}
	threadsAfter := func(devices int) int {
		for range devices {
			if err := abortOnce(devicetest.Adapter(t)); !errors.Is(err, device.ErrAborted) {
				t.Fatal(err)
			}
		}
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			t.Fatal(err)
		}
		return len(threads)
	}
	const devices = 20
	if before, after := threadsAfter(1), threadsAfter(devices); after >= before+devices {
		t.Errorf("%d threads became %d", before, after)
	}
}

func TestDevicesOpenAndCloseSideBySide(t *testing.T) {
	adapter := devicetest.Adapter(t)
	var group errgroup.Group
	group.SetLimit(8)
	for range 64 {
		group.Go(func() error { return clearOnce(adapter, device.Faults{}, (*device.Buffer).Whole) })
	}
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
}
