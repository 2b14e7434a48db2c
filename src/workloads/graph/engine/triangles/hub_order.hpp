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

  /// A vertex's key ascends in that order. That of a hub is below hubs(), and that of any other
  /// vertex is hubs() above its number.
  std::uint64_t vertex_of(std::uint64_t key) const {
    return key < hubs() ? hubs_[key] : key - hubs();
  }

 private:
  std::vector<std::uint64_t> hubs_;
};

}  // namespace oarlock::graph
