// A quick trial of the queues and the cache on a GPU, before a job trusts them there.
#pragma once

#include "store/gpu/device_code.hpp"
#include "store/gpu/devices/plugin.hpp"

namespace oarlock::store {

/// Replaces each value by its complement, in an order that sends a warp to several lines.
struct Complement {
  GpuView<std::uint64_t> values;

  OARLOCK_DEVICE void operator()(const gpu::Items& items) const {
    auto cursor = values.cursor();
    items.each([&](std::uint64_t item) {
      const std::uint64_t index = item * 9 % values.size();
      cursor.set(index, ~cursor[index]);
    });
  }
};

using StoreKernels = gpu::UpkeepKernels::With<Complement>;

/// Reads, changes and writes back a file in memory, through a cache and rings that are too small
/// for it. Throws Error if that fails, gives a wrong value or has not ended in time. The default
/// leaves the driver time to compile the kernels for a GPU that is newer than the build.
void test_gpu(const GpuPlugin& plugin, unsigned ordinal, bool relaunch, double limit_seconds = 120);

}  // namespace oarlock::store
