// Groups of vertices, each named by an id. All of this takes fewer than 2^32 - 1 vertices.
#pragma once

#include "oarlock/graph/vertex_array.hpp"

namespace oarlock {

/// Places in the order of the ids, which are written as those ids.
struct Labels {
  VertexArray<std::uint32_t> places;

  /// As VertexArray::write().
  void write(const std::string& path, const std::string& column) const {
    detail::write_values(places.engine(), values(), path, column);
  }

  /// Not for users.
  detail::VertexValues values() const { return detail::PlaceValues{places.values()}; }
};

/// Collective: each vertex has its own place.
Labels own_labels(Graph& graph);

struct Groups {
  /// The lowest id in each vertex's group.
  Labels labels;
  std::uint64_t count = 0;
  /// The vertices of the largest.
  std::uint64_t largest = 0;
};

/// Collective. Vertices with equal keys are a group, and every key is below the number of vertices.
/// It takes 8 more bytes a vertex while it runs.
Groups name_groups(Graph& graph, VertexArray<std::uint32_t> keys);

}  // namespace oarlock
