// The models divide bytes into fractions, but report whole ones.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace oarlock::fabric {

/// It saturates at ten exabytes.
inline std::uint64_t whole_bytes(double bytes) {
  return static_cast<std::uint64_t>(std::round(std::min(bytes, 1e19)));
}

}  // namespace oarlock::fabric
