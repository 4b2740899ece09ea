package device

import (
	"errors"
	"sync/atomic"

	"github.com/cogentcore/webgpu/wgpu"
)

// An instance of WebGPU serves one device in its life. Our release of wgpu numbers an instance's devices and queues apart, and aborts
// the process at a submission unless the two numbers are equal (gfx-rs/wgpu#6070). They part when two devices open at once,
// or when anything keeps a closed device alive.
type instance struct {
	handle   *wgpu.Instance
	adapters []Adapter
}

func newInstance() *instance {
	const backends = wgpu.InstanceBackendVulkan | wgpu.InstanceBackendMetal
	i := &instance{handle: createInstance(backends)}
	for place, handle := range i.handle.EnumerateAdapters(&wgpu.InstanceEnumerateAdapterOptons{Backends: backends}) {
		i.adapters = append(i.adapters, describe(handle, place))
	}
	return i
}

func (i *instance) release() {
	for _, a := range i.adapters {
		a.handle.Release()
	}
	i.handle.Release()
}

// listingServed is set once a device has the instance that Adapters made. That one is never released, and keeps the drivers loaded.
var listingServed atomic.Bool

// inUnusedInstance finds the adapter in an instance that has served no device. release is called after the device's.
func (a Adapter) inUnusedInstance() (handle *wgpu.Adapter, release func(), err error) {
	if !listingServed.Swap(true) {
		return a.handle, func() {}, nil
	}
	i := newInstance()
	if a.place >= len(i.adapters) || i.adapters[a.place].Name != a.Name {
		i.release()
		return nil, nil, errors.New("the machine's adapters have changed since the start: restart to use them")
	}
	return i.adapters[a.place].handle, i.release, nil
}
