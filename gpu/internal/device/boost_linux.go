package device

// CUDA's driver library comes with NVIDIA's driver. Each of these calls returns 0 for success.

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

#define CALL(name, parameters, ...) ({ int (*f) parameters = dlsym(library, name); f ? f(__VA_ARGS__) : -1; })

static int cuda_count(void *library) {
	int count;
	return CALL("cuInit", (unsigned), 0) || CALL("cuDeviceGetCount", (int *), &count) ? 0 : count;
}

// In an exclusive compute mode, our context would keep every other program's out.
static int cuda_retain(void *library, int ordinal, int *device) {
	enum { COMPUTE_MODE = 20, SHARED = 0 };
	int mode;
	void *context;
	return CALL("cuDeviceGet", (int *, int), device, ordinal) ||
		CALL("cuDeviceGetAttribute", (int *, int, int), &mode, COMPUTE_MODE, *device) || mode != SHARED ||
		CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, *device);
}

static int cuda_release(void *library, int device) { return CALL("cuDevicePrimaryCtxRelease_v2", (int), device); }
*/
import "C"

import "unsafe"

// HoldClocks keeps NVIDIA's GPUs at full speed until release, and counts them. The driver lowers an idle GPU's clock to
// a sixth, and Vulkan's work takes seconds to raise it again. It does not while a CUDA context is open, even an unused one.
func HoldClocks() (held int, release func()) { return holdContexts("libcuda.so.1") }

func holdContexts(libraryName string) (held int, release func()) {
	name := C.CString(libraryName)
	defer C.free(unsafe.Pointer(name))
	library := C.dlopen(name, C.RTLD_LAZY|C.RTLD_LOCAL) // never closed, since it starts threads
	if library == nil {
		return 0, func() {}
	}
	var devices []C.int
	for ordinal := range C.cuda_count(library) {
		var device C.int
		if C.cuda_retain(library, ordinal, &device) == 0 {
			devices = append(devices, device)
		}
	}
	return len(devices), func() {
		for _, device := range devices {
			C.cuda_release(library, device)
		}
	}
}
