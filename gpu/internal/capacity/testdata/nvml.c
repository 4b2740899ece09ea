// Stands in for NVIDIA's library: two cards, of which the first may not be asked.
#include <stdint.h>
#include <stdio.h>

enum { NO_PERMISSION = 4 };

int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { return snprintf(text, size, "580.1") < 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { *device = 0; return index ? 0 : NO_PERMISSION; }
int nvmlDeviceGetPciInfo_v3(void *device, uint32_t *words) { words[7] = 0x233010DE; return 0; }
int nvmlDeviceGetMemoryInfo(void *device, uint64_t *words) { words[0] = 80ull << 30; return 0; }
