// Package device is the only importer of WebGPU. It offers buffers, kernels and command lists,
// and is safe for concurrent use.
package device

import (
	"os"
	"strings"
	"sync"

	"github.com/cogentcore/webgpu/wgpu"
)

// Adapter is a GPU, or a program that acts as one.
type Adapter struct {
	Name               string
	API                string // "Vulkan" or "Metal"
	VendorID, DeviceID uint32
	Software           bool
	Integrated         bool // shares the host's memory

	handle *wgpu.Adapter
	place  int // in its instance's list
}

// NVIDIA is a VendorID.
const NVIDIA = 0x10DE

// Adapters lists the machine's Vulkan and Metal adapters. It looks once, and opens none of them.
var Adapters = sync.OnceValue(func() []Adapter {
	// Mesa's layer for choosing an adapter looks for a display, and complains on a server. We take them all.
	if os.Getenv("MESA_VK_DEVICE_SELECT") == "" {
		_ = os.Setenv("NODEVICE_SELECT", "1")
	}
	wgpu.SetLogLevel(wgpu.LogLevelOff)
	return newInstance().adapters
})

var apiNames = map[wgpu.BackendType]string{wgpu.BackendTypeVulkan: "Vulkan", wgpu.BackendTypeMetal: "Metal"}

func describe(handle *wgpu.Adapter, place int) Adapter {
	info := handle.GetInfo()
	name := info.Name
	if strings.HasPrefix(name, "0x") { // this release of wgpu-native has the id here, and the name in the description
		name = info.DriverDescription
	}
	return Adapter{
		Name: name, API: apiNames[info.BackendType], VendorID: info.VendorId, DeviceID: info.DeviceId,
		Software:   info.AdapterType == wgpu.AdapterTypeCPU,
		Integrated: info.AdapterType == wgpu.AdapterTypeIntegratedGPU,
		handle:     handle, place: place,
	}
}

// Shaders keep byte addresses in 32 bits, and some drivers take them as signed.
const largestBinding = 2<<30 - 1<<20

// MaxBinding is the size in bytes of the largest buffer that a kernel can use.
func (a Adapter) MaxBinding() int64 {
	limits := a.handle.GetLimits().Limits
	return int64(min(limits.MaxStorageBufferBindingSize, limits.MaxBufferSize, largestBinding))
}

// limits asks for WebGPU's defaults, so that a kernel that runs here runs anywhere, except for larger buffers.
func (a Adapter) limits() wgpu.Limits {
	limits := wgpu.DefaultLimits()
	limits.MaxPushConstantSize = 0
	limits.MaxStorageBufferBindingSize = uint64(a.MaxBinding())
	limits.MaxBufferSize = uint64(a.MaxBinding())
	return limits
}
