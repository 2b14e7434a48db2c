// Gives each rank a GPU of its own, if the job should and can have them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text/console.hpp"
#include "store/gpu/devices/plugin.hpp"

namespace oarlock::store {

enum class DeviceChoice { automatic, cpu, gpu };

struct GpuRequest {
  DeviceChoice device = DeviceChoice::automatic;
  std::optional<std::uint64_t> memory_bytes;
  /// What --gpus gave.
  std::optional<std::uint64_t> count;
};

/// A rank's GPU; `device` is null on the CPU.
struct ChosenGpu {
  std::shared_ptr<detail::gpu::Device> device;
  std::string name;
  std::uint64_t memory_bytes = 0;
  bool relaunches = false;
  /// Whether the job fails with it, or else goes back to the CPU.
  bool is_required = false;
};

/// What a workload knows of its job.
struct GpuNeeds {
  /// What it keeps on the GPU beside the smallest cache.
  std::uint64_t state_bytes = 0;
  /// Why its kernels cannot run this job, if so.
  std::string obstacle;
};

/// The one collective that the choice needs of a World, which this layer does not know.
struct GpuPeers {
  template <class World>
  explicit GpuPeers(World& world)
      : rank(world.rank()),
        all_gather([&world](const std::string& text) { return world.all_gather(text); }) {}

  /// Collective: the first rank's `reason` that is not empty, or nothing.
  std::string first_reason(const std::string& reason) const;

  unsigned rank;
  std::function<std::vector<char>(const std::string&)> all_gather;
};

using GpuLoader = std::function<const GpuPlugin&()>;

/// Throws the InputError that a job which needs a GPU would meet for lack of any.
void require_a_gpu();

/// Collective: either all ranks get one, or none. If the request is for a GPU, having none is an
/// InputError that gives the reason. An automatic choice looks for one only if the request has a
/// count or a budget, since no GPU has been measured to be faster.
ChosenGpu choose_gpu(const GpuRequest& request, const GpuNeeds& use, const GpuPeers& peers,
                     const GpuLoader& load_gpus, Console& console);

}  // namespace oarlock::store
