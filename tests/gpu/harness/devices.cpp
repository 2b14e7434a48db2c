// The tests' device where there need be no GPU.
#include "devices.hpp"

#include "harness/lane_device.hpp"

namespace oarlock::test {

const bool device_is_real = false;

const char* lack_of_device() {
  return nullptr;
}

gpu::Device* new_device(std::uint64_t seed) {
  return new LaneDevice<TestKernels>(seed);
}

}  // namespace oarlock::test
