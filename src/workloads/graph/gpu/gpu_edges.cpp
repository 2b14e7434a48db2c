// Shares out the two budgets: the GPU's goes to its cache, and the host's to the index of pages,
// buffers and a second tier.
#include "graph/gpu/gpu_edges.hpp"

#include "graph/gpu/decoded_arcs.hpp"
#include "graph/storage/stored_weights.hpp"

namespace oarlock::graph {

GpuEdges::GpuEdges(Job& job, const Partition& part, const Use& use)
    : job_(job),
      index_(job.graph, use.direction, job.storage.open_queue),
      weight_bytes_(widened_weight_bytes(job.graph.weight_bytes(use.weights))),
      first_vertex_(static_cast<std::uint32_t>(part.own().first)),
      offsets_(*job.gpu.device, part.own().size() + 1) {
  const auto pages = job.graph.array(use.direction, "pages");
  const std::uint64_t host_bytes =
      job.edge_memory_bytes - std::min(job.edge_memory_bytes, PageIndex::bytes_for(index_.pages()));
  load_offsets(*pages, host_bytes);

  const std::uint64_t edge_bytes = arcs() * (sizeof(std::uint32_t) + weight_bytes_);
  // The margin covers the bookkeeping, the sets' spare slots, and uneven sets.
  const std::uint64_t ample_bytes = edge_bytes + edge_bytes / 3 + mebibyte;
  const std::uint64_t cache_bytes = std::min(job.gpu.memory_bytes - use.state_bytes, ample_bytes);
  // The host's rate of commands is the limit, but a small cache needs many lines more than that.
  const bool takes_large_lines = cache_bytes >= 256 * mebibyte;
  // The pages that are being decoded take as much as the buffers, and the rings less.
  const std::uint64_t buffer_bytes = std::min(host_bytes / 3, 32 * mebibyte);
  const std::uint64_t tier_bytes = std::min(host_bytes - 3 * buffer_bytes, ample_bytes);
  cache_.emplace(job.gpu.device,
                 GpuCacheOptions{
                     .memory_bytes = cache_bytes,
                     .line_bytes = (takes_large_lines ? 16 : 4) * kibibyte,
                     .host_memory_bytes = use.repeats && cache_bytes < ample_bytes ? tier_bytes : 0,
                     .relaunch = job.gpu.relaunches},
                 store::Plumbing{store::host_threads(store::consumer_threads(job.team.size()),
                                                     job.storage.open_queue),
                                 buffer_bytes});
  targets_.emplace(*cache_, decoded_targets(index_, pages));
  if (const auto file = job.graph.weights(use.direction, use.weights)) {
    weights_.emplace(*cache_, widened_weights(file));
  }
}

GpuEdges::~GpuEdges() {
  job_.bytes_read += cache_->counters().bytes_read;
}

void GpuEdges::load_offsets(const store::ArrayFile& pages, std::uint64_t memory_bytes) {
  const std::uint64_t half = std::clamp(memory_bytes / 2, 4 * kibibyte, 256 * mebibyte);
  Buffer<std::uint64_t> piece(std::min(half / sizeof(std::uint64_t), offsets_.size()));
  for (std::uint64_t at = 0; at < offsets_.size(); at += piece.size()) {
    const auto loaded = piece.span().first(std::min(piece.size(), offsets_.size() - at));
    decode_offsets(job_, index_, pages, first_vertex_ + at, loaded, half);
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
