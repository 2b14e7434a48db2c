// The tests' device on a real GPU.
#include "devices.hpp"
#include "oarlock/detail/gpu/cuda_device.cuh"

namespace oarlock::test {

const bool device_is_real = true;

const char* lack_of_device() {
  int count = 0;
  return gpu::problem_of(cudaGetDeviceCount(&count));
}

gpu::Device* new_device(std::uint64_t) {
  return new gpu::CudaDevice<TestKernels>(0);
}

}  // namespace oarlock::test
