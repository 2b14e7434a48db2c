// The benchmarks' GPU.
#include "kernels.hpp"
#include "oarlock/detail/gpu/cuda_device.cuh"

oarlock::gpu::Device* oarlock::bench::new_device() {
  return new gpu::CudaDevice<BenchKernels>(0);
}
