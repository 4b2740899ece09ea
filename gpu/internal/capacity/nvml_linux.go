package capacity

// NVIDIA's Go binding takes 20 seconds to build, prints pages of warnings, and leaves its symbols unresolved
// in the program. These few calls load the driver's library directly. Each returns 0 for success.

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

typedef struct { unsigned long long total, free, used; } nvmlMemory_t;
typedef struct {
	char busIdLegacy[16];
	unsigned domain, bus, device, pciDeviceId, pciSubSystemId;
	char busId[32];
} nvmlPciInfo_t;

#define CALL(name, parameters, ...) ({ int (*f) parameters = dlsym(library, name); f ? f(__VA_ARGS__) : -1; })

static int nvml_start(void *library) { return CALL("nvmlInit_v2", (void)); }
static int nvml_stop(void *library) { return CALL("nvmlShutdown", (void)); }
static int nvml_count(void *library, unsigned *count) { return CALL("nvmlDeviceGetCount_v2", (unsigned *), count); }

static int nvml_version(void *library, char *text, unsigned size) {
	return CALL("nvmlSystemGetDriverVersion", (char *, unsigned), text, size);
}

static int nvml_describe(void *library, unsigned index, nvmlPciInfo_t *pci, nvmlMemory_t *memory) {
	void *device;
	return CALL("nvmlDeviceGetHandleByIndex_v2", (unsigned, void **), index, &device) ||
		CALL("nvmlDeviceGetPciInfo_v3", (void *, nvmlPciInfo_t *), device, pci) ||
		CALL("nvmlDeviceGetMemoryInfo", (void *, nvmlMemory_t *), device, memory);
}
*/
import "C"

import (
	"strings"
	"unsafe"
)

// nvmlCards returns nothing on a machine without NVIDIA's driver.
func nvmlCards(libraryName string) (cards []Card) {
	name := C.CString(libraryName)
	defer C.free(unsafe.Pointer(name))
	library := C.dlopen(name, C.RTLD_LAZY|C.RTLD_LOCAL) // never closed: its threads may outlive nvml_stop
	if library == nil || C.nvml_start(library) != 0 {
		return nil
	}
	defer C.nvml_stop(library)

	// On failure these stay zero.
	var version [80]C.char
	var count C.unsigned
	C.nvml_version(library, &version[0], C.unsigned(len(version)))
	C.nvml_count(library, &count)
	for index := range count {
		var pci C.nvmlPciInfo_t
		var memory C.nvmlMemory_t
		if C.nvml_describe(library, index, &pci, &memory) == 0 {
			cards = append(cards, Card{
				VendorID: uint32(pci.pciDeviceId & 0xFFFF), DeviceID: uint32(pci.pciDeviceId >> 16),
				Driver: strings.TrimSpace("NVIDIA " + C.GoString(&version[0])), Memory: int64(memory.total), Source: "NVML",
			})
		}
	}
	return cards
}
