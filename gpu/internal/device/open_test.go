package device_test

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/devicetest"
)

// A failure here ends the process, at a submission. It takes a rare order of threads: try -count 100 with GOMAXPROCS=8.
func TestDevicesOpenAndCloseSideBySide(t *testing.T) {
	adapter := devicetest.Adapter(t)
	use := func() error {
		d, err := device.Open(adapter, device.Options{Timeout: 2 * time.Minute})
		if err != nil {
			return err
		}
		defer d.Close()
		buffer, err := d.NewBuffer(device.Storage, 4)
		if err != nil {
			return err
		}
		var commands device.Commands
		commands.Clear(buffer.Whole())
		return errors.Join(d.Submit(&commands), d.WaitIdle())
	}
	var group errgroup.Group
	group.SetLimit(8)
	for range 64 {
		group.Go(use)
	}
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
}
