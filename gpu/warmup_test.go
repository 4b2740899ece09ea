package gpu

import (
	"testing"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestAWarmDeviceMakesNoBufferOrKernelForItsFirstRequests(t *testing.T) {
	skipIfShort(t)
	var allocations trap
	pool := newPool(t, Config{DeviceMemory: 64 << 20, faults: device.Faults{FailAllocation: allocations.springs}})
	w := pool.workers()[0]
	if err := w.warmUp(); err != nil {
		t.Fatal(err)
	}
	warm := w.device.Status()
	allocations.set(1, forever)
	all := requests(t)
	all["classic moments"] = ofTask(t, taskOf(t, fixture.ClassicLossless), false)
	for _, ask := range all {
		answerOf(t, pool, ask)
	}
	if now := w.device.Status(); now.Kernels != warm.Kernels || now.Faults != 0 || warm.StorageBytes > w.device.Shares.Budget/2 {
		t.Errorf("it was %+v, and is %+v", warm, now)
	}
}

func TestClosingEndsAWarmUp(t *testing.T) {
	pool := newPool(t, Config{WarmUp: true})
	pool.Close()
	for _, d := range pool.Devices() {
		if d.Health != "idle" || d.Memory.Used != 0 {
			t.Errorf("got %+v", d)
		}
	}
}
