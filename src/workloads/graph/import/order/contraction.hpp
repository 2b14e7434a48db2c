// Numbers the vertices of a mesh or a road network so that neighbourhoods lie together.
#pragma once

#include "graph/import/ids/numbering.hpp"

namespace oarlock::graph {

/// The number of the vertex at each place, in 12 bytes a vertex. Unless `is_forced`, it is empty if
/// the graph turns out to have no neighbourhoods.
Buffer<std::uint32_t> number_by_contraction(const ImportResources& space, const EdgeSpool& edges,
                                            Numbering& places, std::uint64_t edge_count,
                                            bool is_forced);

}  // namespace oarlock::graph
