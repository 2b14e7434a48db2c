// The tests here link with one of two devices: the harness's lanes, or CUDA.
#pragma once

#include "kernels.hpp"

namespace oarlock::test {

extern const bool device_is_real;

/// Under a sanitizer the lanes are threads, and slow.
constexpr std::uint64_t seeds_of(std::uint64_t count) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  return (count + 2) / 3;
#else
  return count;
#endif
}

/// Null if there is one.
const char* lack_of_device();

/// The caller deletes it.
gpu::Device* new_device(std::uint64_t seed);

}  // namespace oarlock::test
