package execute

import (
	"errors"
	"testing"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/internal/fixture"
)

func TestEveryKernelCompilesWithinDefaultLimits(t *testing.T) {
	if len(device.Adapters()) == 0 {
		fixture.Need(t, "a Vulkan or Metal adapter", errors.New("none found"))
	}
	d, err := device.Open(device.Adapters()[0], device.Options{Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	for _, spec := range Specs() {
		if _, err := d.Kernel(spec); err != nil {
			t.Error(err)
		}
	}
}
