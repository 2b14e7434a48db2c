// Intersects the lists of neighbours, in any budget.
#pragma once

#include "oarlock/graph/vertex_array.hpp"

namespace oarlock {

/// What count_triangles() takes beside its result: on every rank, so much for each of all the
/// vertices, and the second in any case.
inline constexpr unsigned triangle_index_bytes = 4;
inline constexpr std::uint64_t least_triangle_bytes = 4 << 20;

/// Collective, for an undirected graph: how many edges join two neighbours of each vertex. Loops
/// are ignored. With weights, an edge whose weight is 2 counts twice, and any other once.
VertexArray<std::uint64_t> count_triangles(Graph& graph, Weights weights = Weights::ignored);

}  // namespace oarlock
