// Normalises a column of floats in place, on a GPU that need not hold it: `gpu_array FILE.npy`.
#include <cstdio>
#include <oarlock/gpu_array.cuh>

// Each warp takes 1,024 neighbouring values at a time, so its lanes share a line.
template <class Visit>
__device__ void for_own_values(std::uint64_t size, Visit visit) {
  const std::uint64_t thread = blockIdx.x * blockDim.x + threadIdx.x;
  for (auto tile = thread / 32 * 1024; tile < size; tile += 32ULL * gridDim.x * blockDim.x) {
    for (auto at = tile + thread % 32; at < tile + 1024 && at < size; at += 32)
      visit(at);
  }
}

__global__ void add_up(oarlock::GpuView<float> values, double* total) {
  auto cursor = values.cursor();
  double sum = 0;
  for_own_values(values.size(), [&](std::uint64_t at) { sum += cursor[at]; });
  atomicAdd(total, sum);
}

__global__ void divide(oarlock::GpuView<float> values, const double* total) {
  if (*total == 0) return;
  auto cursor = values.cursor();
  for_own_values(values.size(), [&](std::uint64_t at) { cursor.set(at, cursor[at] / *total); });
}

int main(int argc, char** argv) try {
  if (argc != 2) throw oarlock::InputError("usage: gpu_array FILE.npy");
  const oarlock::GpuCache cache({.memory_bytes = 64 << 20});
  auto values = oarlock::GpuArray<float>::open(argv[1], cache, oarlock::Access::read_write);

  double* total = nullptr;
  if (cudaMalloc(&total, sizeof *total) != cudaSuccess) throw oarlock::Error("out of GPU memory");
  cudaMemset(total, 0, sizeof *total);
  cache.run([&] { add_up<<<256, 256>>>(values.view(), total); });
  cache.run([&] { divide<<<256, 256>>>(values.view(), total); });
  values.flush();
  std::printf("%lu values, %lu bytes read\n", values.size(), cache.counters().bytes_read);
} catch (const oarlock::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
