package device

// The Go binding gives wgpu the address of a Go variable for a map's callback, and the collector may
// reuse it before the callback fires. It also has no error scope for running out of memory, which then
// aborts the process. And it leaves fields of an instance's descriptor uninitialised, which aborts the process
// unless the memory happens to be zero. These calls go to the same static library directly.

/*
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

extern void wgpuBufferMapAsync(void *buffer, uint32_t mode, size_t offset, size_t size, void (*)(uint32_t, void *), void *);
extern void wgpuDevicePushErrorScope(void *device, uint32_t filter);
extern void wgpuDevicePopErrorScope(void *device, void (*)(uint32_t, const char *, void *), void *);
extern void *wgpuCreateInstance(const void *descriptor);

enum { MAP_PENDING = -1, MAP_SUCCESS = 0, FILTER_OUT_OF_MEMORY = 1, INSTANCE_EXTRAS = 0x00030006 };

static void *create_instance(uint32_t backends) {
	struct { // WGPUInstanceExtras of wgpu.h
		struct { const void *next; uint32_t type; } chain;
		uint32_t backends, flags, dx12_compiler, gles3_minor_version;
		const char *dxil_path, *dxc_path;
	} extras = {.chain.type = INSTANCE_EXTRAS, .backends = backends};
	struct { const void *next; } descriptor = {&extras};
	return wgpuCreateInstance(&descriptor);
}

static void note_mapped(uint32_t status, void *to) { *(int32_t *)to = (int32_t)status; }

static void map_async(void *buffer, uint32_t mode, size_t size, int32_t *status) {
	*status = MAP_PENDING;
	wgpuBufferMapAsync(buffer, mode, 0, size, note_mapped, status);
}

static void note_error(uint32_t type, const char *message, void *to) { *(uint32_t *)to = type; }

static uint32_t pop_error_scope(void *device) {
	uint32_t type = 0;
	wgpuDevicePopErrorScope(device, note_error, &type);
	return type;
}
*/
import "C"

import (
	"reflect"
	"time"
	"unsafe"

	"github.com/cogentcore/webgpu/wgpu"
)

// nativeHandle returns the C pointer that one of the binding's objects wraps.
func nativeHandle(object any) unsafe.Pointer {
	return reflect.ValueOf(object).Elem().FieldByName("ref").UnsafePointer()
}

// createInstance relies on the binding's Instance being one C pointer.
func createInstance(backends wgpu.InstanceBackend) *wgpu.Instance {
	return (*wgpu.Instance)(unsafe.Pointer(new(C.create_instance(C.uint32_t(backends)))))
}

// mapStatus is C memory that a map's callback writes, during a poll or a submission.
type mapStatus struct{ code *C.int32_t }

func newMapStatus() mapStatus { return mapStatus{(*C.int32_t)(C.calloc(1, C.sizeof_int32_t))} }

func (s mapStatus) request(buffer *wgpu.Buffer, mode wgpu.MapMode, size int64) {
	C.map_async(nativeHandle(buffer), C.uint32_t(mode), C.size_t(size), s.code)
}

func (s mapStatus) pending() bool   { return *s.code == C.MAP_PENDING }
func (s mapStatus) succeeded() bool { return *s.code == C.MAP_SUCCESS }

// free leaks the four bytes rather than let a late callback write to freed memory.
func (s mapStatus) free() {
	if !s.pending() {
		C.free(unsafe.Pointer(s.code))
	}
}

// ranOutOfMemory calls do, and reports whether the driver refused memory meanwhile.
func ranOutOfMemory(device *wgpu.Device, do func()) bool {
	C.wgpuDevicePushErrorScope(nativeHandle(device), C.FILTER_OUT_OF_MEMORY)
	do()
	return C.pop_error_scope(nativeHandle(device)) != 0
}

// nap sleeps for tens of microseconds, where an idle Go runtime would sleep a millisecond.
func nap(d time.Duration) { C.usleep(C.useconds_t(max(d.Microseconds(), 1))) }
