// Stands for the NVIDIA driver's management library, on a host with four GPUs.
#include <stdio.h>

static int gpus[] = {0, 1, 2, 3};

int nvmlInit_v2(void) {
  return 0;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 4;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, int** gpu) {
  if (index >= 4) return 2;
  *gpu = &gpus[index];
  return 0;
}

int nvmlDeviceGetUUID(const int* gpu, char* text, unsigned length) {
  snprintf(text, length, "GPU-%d", *gpu);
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
