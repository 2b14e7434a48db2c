// Gives each rank a GPU of its own, if the job should and can have them.
#pragma once

#include <optional>

#include "graph/engine/job.hpp"

namespace oarlock::graph {

enum class DeviceChoice { automatic, cpu, gpu };

struct GpuWish {
  DeviceChoice device = DeviceChoice::automatic;
  std::optional<std::uint64_t> memory_bytes;
};

/// Throws the InputError that a job which needs a GPU would meet for lack of any.
void require_a_gpu();

/// Collective: either all ranks get one, or none. `state_bytes` is what the algorithm keeps beside
/// the cache. If the wish is for a GPU, having none is an InputError that gives the reason.
Gpu choose_gpu(Job& job, const GpuWish& wish, std::uint64_t state_bytes);

}  // namespace oarlock::graph
