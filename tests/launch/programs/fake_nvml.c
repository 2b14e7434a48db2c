// Stands for the NVIDIA driver's management library, on a host with four GPUs. With
// FAKE_NVML_SHARED set, the first is closed to this user, and the third has two MIG instances.
#include <stdio.h>
#include <stdlib.h>

static int gpus[] = {0, 1, 2, 3};
static int instances[] = {20, 21, 22};

static int is_shared(void) {
  return getenv("FAKE_NVML_SHARED") != NULL;
}

int nvmlInit_v2(void) {
  return 0;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 4;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, int** gpu) {
  if (index >= 4) return 2;
  if (index == 0 && is_shared()) return 4;
  *gpu = &gpus[index];
  return 0;
}

int nvmlDeviceGetMigMode(const int* gpu, unsigned* current, unsigned* pending) {
  *current = *pending = *gpu == 2 && is_shared();
  return 0;
}

int nvmlDeviceGetMaxMigDeviceCount(const int* gpu, unsigned* count) {
  *count = *gpu == 2 ? 3 : 0;
  return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const int* gpu, unsigned index, int** instance) {
  if (*gpu != 2 || index == 1) return 6;
  *instance = &instances[index];
  return 0;
}

int nvmlDeviceGetUUID(const int* gpu, char* text, unsigned length) {
  snprintf(text, length, "%s-%d", *gpu < 4 ? "GPU" : "MIG", *gpu);
  return 0;
}

int nvmlDeviceGetUtilizationRates(const int* gpu, unsigned rates[2]) {
  rates[0] = rates[1] = 10 * (unsigned)*gpu;
  return 0;
}

int nvmlDeviceGetMemoryInfo(const int* gpu, unsigned long long sizes[3]) {
  sizes[2] = (unsigned long long)*gpu << 30;
  return 0;
}
