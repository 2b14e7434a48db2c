// Numbers the vertices of a mesh or a road network so that neighbourhoods lie together.
#pragma once

#include "graph/import/numbering.hpp"

namespace oarlock::graph {

/// The number of the vertex at each place, in 12 bytes a vertex. It is empty if the clusters keep
/// too few of the graph's `edge_count` edges inside them, which 0 rules out.
Buffer<std::uint32_t> number_by_contraction(const Workspace& space, const EdgeSpool& edges,
                                            Numbering& places, std::uint64_t edge_count);

}  // namespace oarlock::graph
