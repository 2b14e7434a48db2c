// What the source of a kernel includes. It brings none of the host's libraries to nvcc.
#pragma once

#include "oarlock/detail/gpu/device.hpp"
#include "oarlock/detail/gpu/upkeep.hpp"
#include "oarlock/gpu_view.hpp"

namespace oarlock {
namespace gpu = detail::gpu;
}
