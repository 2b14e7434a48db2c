// Weights are stored in the narrowest type that holds them all, and used as floats or doubles.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace oarlock::graph {

/// NumPy's names. Each is twice as wide as the one before.
inline constexpr std::array<std::string_view, 4> weight_types{"u1", "u2", "f4", "f8"};

/// 0 stays 0, for no weights.
inline std::size_t widened_weight_bytes(std::size_t stored_bytes) {
  return stored_bytes == 0 ? 0 : std::max(stored_bytes, sizeof(float));
}

inline void widen_weights(const std::byte* stored, std::size_t stored_bytes, std::size_t count,
                          void* into) {
  if (stored_bytes == 1) {
    std::copy_n(reinterpret_cast<const std::uint8_t*>(stored), count, static_cast<float*>(into));
  } else if (stored_bytes == 2) {
    std::copy_n(reinterpret_cast<const std::uint16_t*>(stored), count, static_cast<float*>(into));
  } else {
    std::memcpy(into, stored, count * stored_bytes);
  }
}

}  // namespace oarlock::graph
