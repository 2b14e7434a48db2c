// The kernels that gather and pool rows for a caller whose types are known only at run time.
#pragma once

#include "formats/half.hpp"
#include "oarlock/detail/gpu/row_kernels.hpp"
#include "store/gpu/device_code.hpp"

namespace oarlock::embed {

/// The upper half of a float.
struct BFloat16 {
  std::uint16_t bits;

  OARLOCK_DEVICE explicit operator float() const {
    return gpu::from_bits<float>(std::uint32_t{bits} << 16);
  }
};

template <class List>
using WithRows =
    typename List::template With<gpu::GatherRows<std::uint8_t>, gpu::GatherRows<std::uint16_t>,
                                 gpu::GatherRows<std::uint32_t>, gpu::GatherRows<std::uint64_t>,
                                 gpu::PoolRows<std::uint16_t, float, formats::Half>,
                                 gpu::PoolRows<std::uint16_t, float, BFloat16>,
                                 gpu::PoolRows<float, float>, gpu::PoolRows<double, double>>;

}  // namespace oarlock::embed
