// Shares out the two budgets: the GPU's goes to its cache, and the host's to buffers and a second
// tier.
#include "graph/gpu/gpu_edges.hpp"

#include "graph/engine/arcs/slice.hpp"

namespace oarlock::graph {

GpuEdges::GpuEdges(Job& job, const Partition& part, const Use& use)
    : job_(job),
      weight_bytes_(job.graph.weight_bytes(use.weights)),
      first_vertex_(static_cast<std::uint32_t>(part.own().first)),
      offsets_(*job.gpu.device, part.own().size() + 1) {
  load_offsets(*job.graph.array(use.direction, "offsets"));

  const std::uint64_t edge_bytes = arcs() * (sizeof(std::uint32_t) + weight_bytes_);
  // The margin covers the bookkeeping, the sets' spare slots, and uneven sets.
  const std::uint64_t ample_bytes = edge_bytes + edge_bytes / 3 + mebibyte;
  const std::uint64_t cache_bytes = std::min(job.gpu.memory_bytes - use.state_bytes, ample_bytes);
  // The host's rate of commands is the limit, but a small cache needs many lines more than that.
  const bool takes_large_lines = cache_bytes >= 256 * mebibyte;
  const std::uint64_t buffer_bytes = std::min(job.edge_memory_bytes / 2, 32 * mebibyte);
  const std::uint64_t tier_bytes = std::min(job.edge_memory_bytes - 2 * buffer_bytes, ample_bytes);
  cache_.emplace(job.gpu.device,
                 GpuCacheOptions{
                     .memory_bytes = cache_bytes,
                     .line_bytes = (takes_large_lines ? 16 : 4) * kibibyte,
                     .host_memory_bytes = use.repeats && cache_bytes < ample_bytes ? tier_bytes : 0,
                     .relaunch = job.gpu.relaunches},
                 store::Plumbing{store::host_threads(store::consumer_threads(job.team.size()),
                                                     job.storage.open_queue),
                                 buffer_bytes});
  targets_.emplace(*cache_, store::Volume(job.graph.array(use.direction, "targets")));
  if (const auto file = job.graph.weights(use.direction, use.weights)) {
    weights_.emplace(*cache_, store::Volume(file));
  }
}

GpuEdges::~GpuEdges() {
  job_.bytes_read += cache_->counters().bytes_read;
}

void GpuEdges::load_offsets(const store::ArrayFile& file) {
  const std::uint64_t piece =
      std::clamp(job_.edge_memory_bytes / 2, 4 * kibibyte, 256 * mebibyte) / sizeof(std::uint64_t);
  for (std::uint64_t at = 0; at < offsets_.size(); at += piece) {
    const std::uint64_t count = std::min(piece, offsets_.size() - at);
    const LoadedSlice slice(job_, file, first_vertex_ + at, first_vertex_ + at + count);
    const std::span loaded(reinterpret_cast<const std::uint64_t*>(slice.data()), count);
    offsets_.write(at, loaded);
    if (at == 0) first_arc_ = loaded.front();
    last_arc_ = loaded.back();
  }
  if (first_arc_ > last_arc_ || last_arc_ > job_.graph.arcs()) {
    job_.graph.dataset().throw_damaged("its offsets do not match its edges");
  }
}

ArcWeights GpuEdges::weights() const {
  if (!weights_) return {};
  if (weight_bytes_ == sizeof(float)) return {.narrow = weights_->view<float>()};
  return {.wide = weights_->view<double>()};
}

}  // namespace oarlock::graph
