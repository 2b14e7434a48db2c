// NumPy's float16.
#pragma once

#include <cstdint>
#include <cstring>

#include "oarlock/detail/host_device.hpp"

namespace oarlock::formats {

/// IEEE's binary16.
struct Half {
  std::uint16_t bits;

  OARLOCK_HOST_DEVICE explicit operator float() const {
    const bool is_finite = (bits & 0x7c00) != 0x7c00;
    const std::uint32_t moved =
        (bits & 0x8000U) << 16 | (bits & 0x7fffU) << 13 | (is_finite ? 0 : 0x7f80'0000U);
    // Kernels cannot call std::bit_cast.
    float value = 0;
    memcpy(&value, &moved, sizeof value);
    // The two formats' exponents differ in their bias by 112.
    return is_finite ? value * 0x1p112F : value;
  }
};

}  // namespace oarlock::formats
