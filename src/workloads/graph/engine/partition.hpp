// Divides the vertices among the ranks.
#pragma once

#include <cstdint>
#include <optional>

#include "graph/engine/job.hpp"

namespace oarlock::graph {

/// Parts and chunks start at multiples of this, so that no two share a word of a bitmap.
inline constexpr std::uint64_t vertex_alignment = 64;

/// The arcs of the pages that start below `vertex`, for planning. The reads skip the checksums, so
/// damage can skew a plan, and is found when the index is loaded.
std::uint64_t arcs_before(const GraphDataset& graph, Direction direction, std::uint64_t vertex);

/// Collective: consecutive parts with about equal numbers of arcs in `direction`, or in both.
Partition balance_arcs(Job& job, std::optional<Direction> direction);

}  // namespace oarlock::graph
