// Stands in for NVIDIA's library: three cards, of which the second is in an exclusive mode and the third is full.
// It writes down the calls that open and close a context.
#include <stdio.h>
#include <stdlib.h>

enum { EXCLUSIVE_PROCESS = 3, OUT_OF_MEMORY = 2 };

static int note(const char *call, int device) {
	FILE *file = fopen(getenv("CUDA_CALLS"), "a");
	fprintf(file, "%s %d\n", call, device);
	return fclose(file);
}

int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int *count) { *count = 3; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = 10 + ordinal; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = device == 11 ? EXCLUSIVE_PROCESS : 0; return attribute != 20; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return device == 12 ? OUT_OF_MEMORY : note("retain", device); }
int cuDevicePrimaryCtxRelease_v2(int device) { return note("release", device); }
