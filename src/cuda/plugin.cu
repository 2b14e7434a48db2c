// The plugin with the CUDA runtime and every workload's kernels.
#include "graph/gpu/kernel_list.hpp"
#include "store/gpu/cuda_plugin.cuh"

const oarlock::store::GpuPlugin* oarlock_gpu_plugin() {
  static const auto plugin =
      oarlock::store::cuda_plugin<oarlock::graph::GraphKernels>(OARLOCK_GPU_BUILD_ID);
  return &plugin;
}
