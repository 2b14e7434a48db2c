// What the host decodes, so that kernels see plain offsets, targets and weights.
#pragma once

#include "graph/engine/job.hpp"
#include "graph/storage/page_index.hpp"
#include "store/gpu/volume.hpp"

namespace oarlock::graph {

/// Sets `into` to where the arcs of the vertices from `first` on start; the last may be one past
/// the graph's last. It reads their pages on all workers, in about `memory_bytes`.
void decode_offsets(Job& job, const PageIndex& index, const store::ArrayFile& pages,
                    std::uint64_t first, std::span<std::uint64_t> into, std::uint64_t memory_bytes);

/// An array of 32-bit targets. `index` must outlive it.
store::Volume decoded_targets(const PageIndex& index,
                              std::shared_ptr<const store::ArrayFile> pages);

/// An array of floats or doubles.
store::Volume widened_weights(std::shared_ptr<const store::ArrayFile> weights);

}  // namespace oarlock::graph
