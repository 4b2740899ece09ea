// Package devicetest gives tests a real device.
package devicetest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// Adapter returns a GPU if there is one, and otherwise a software adapter, which it Needs.
func Adapter(t testing.TB) device.Adapter {
	t.Helper()
	adapters := device.Adapters()
	if len(adapters) == 0 {
		fixture.Need(t, "a Vulkan or Metal adapter", errors.New("none found"))
	}
	return adapters[max(slices.IndexFunc(adapters, func(a device.Adapter) bool { return !a.Software }), 0)]
}

// Open opens Adapter until the test ends.
func Open(t testing.TB, faults device.Faults) *device.Device {
	t.Helper()
	d, err := device.Open(Adapter(t), device.Options{Timeout: 2 * time.Minute, Faults: faults})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}
