// A rank's arcs as its GPU reaches them: offsets in its memory, and the rest through its cache.
#pragma once

#include <optional>

#include "graph/engine/ranks/partition.hpp"
#include "graph/gpu/arc_list.hpp"
#include "graph/storage/page_index.hpp"
#include "store/gpu/device_cache.hpp"

namespace oarlock::graph {

class GpuEdges {
 public:
  struct Use {
    Direction direction = Direction::out;
    Weights weights = Weights::ignored;
    /// Whether kernels may want a line again, so that a second tier is of use.
    bool repeats = true;
    /// What the algorithm keeps in GPU memory, the offsets included.
    std::uint64_t state_bytes = 0;
  };

  GpuEdges(Job& job, const Partition& part, const Use& use);
  /// Adds what was read to the job's total.
  ~GpuEdges();
  GpuEdges(const GpuEdges&) = delete;
  GpuEdges& operator=(const GpuEdges&) = delete;

  OwnOffsets own() const { return {offsets_.data(), first_vertex_}; }
  ArcList all() const { return {own(), nullptr, offsets_.data(), offsets_.size() - 1, first_arc_}; }
  std::uint64_t arcs() const { return last_arc_ - first_arc_; }
  GpuView<std::uint32_t> targets() const { return targets_->view<std::uint32_t>(); }
  ArcWeights weights() const;

  template <class Kernel>
  void run(const Kernel& kernel, std::uint64_t items) {
    cache_->run_items(kernel, items);
  }

 private:
  void load_offsets(const store::ArrayFile& pages, std::uint64_t memory_bytes);

  Job& job_;
  PageIndex index_;
  /// As kernels see them.
  std::size_t weight_bytes_;
  std::uint32_t first_vertex_;
  std::uint64_t first_arc_ = 0;
  std::uint64_t last_arc_ = 0;
  store::DeviceBuffer<std::uint64_t> offsets_;
  std::optional<store::DeviceCache> cache_;
  std::optional<store::DeviceArray> targets_;
  std::optional<store::DeviceArray> weights_;
};

}  // namespace oarlock::graph
