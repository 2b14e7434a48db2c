// Orders the vertices so that few neighbours of any one come before it.
#pragma once

#include <vector>

#include "graph/engine/engine.hpp"

namespace oarlock::graph {

/// The vertices of highest degree come first, by falling degree, and then the others by their
/// numbers. Every rank has the same order. Up to 2^30 edges, no vertex of a graph with m edges then
/// has more than about 2 sqrt(m) earlier neighbours.
class HubOrder {
 public:
  static constexpr std::uint64_t most_hubs = 1 << 16;

  /// Collective.
  explicit HubOrder(Graph& graph);

  std::uint64_t hubs() const { return hubs_.size(); }

  /// Ascending in that order, and below hubs() for a hub.
  std::uint64_t key_of(std::uint64_t vertex) const {
    if (vertex >= end_of_hubs_) return hubs() + vertex;
    for (std::size_t slot = first_slot(vertex); slots_[slot] != 0; ++slot) {
      if (slots_[slot] >> 17U == vertex) return (slots_[slot] & 0x1ffffU) - 1;
    }
    return hubs() + vertex;
  }
  std::uint64_t vertex_of(std::uint64_t key) const {
    return key < hubs() ? hubs_[key] : key - hubs();
  }

 private:
  /// Fibonacci hashing of runs of 8, which share a line of the processor's cache.
  static std::size_t first_slot(std::uint64_t vertex) {
    return (vertex / 8 * 0x9e3779b97f4a7c15U >> 50U) * 8 + vertex % 8;
  }

  std::vector<std::uint64_t> hubs_;
  std::uint64_t end_of_hubs_ = 0;
  /// Open addressing. Each has 0, or a vertex above its key plus 1.
  std::vector<std::uint64_t> slots_;
};

}  // namespace oarlock::graph
