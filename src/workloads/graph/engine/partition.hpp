// Divides the vertices among the ranks.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/engine/job.hpp"

namespace oarlock::graph {

/// Parts and chunks start at multiples of this, so that no two share a word of a bitmap.
inline constexpr std::uint64_t vertex_alignment = 64;

/// Rank r owns the vertices from bounds[r] to bounds[r + 1].
struct Partition {
  std::vector<std::uint64_t> bounds;
  std::uint64_t first = 0;
  std::uint64_t last = 0;

  std::uint64_t size() const { return last - first; }
  bool owns(std::uint64_t vertex) const { return vertex - first < size(); }
};

/// Collective: consecutive parts with about equal numbers of arcs in `direction`.
Partition balance_arcs(Job& job, Direction direction);

}  // namespace oarlock::graph
