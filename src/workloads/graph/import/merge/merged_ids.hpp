// Adds the ids of a second graph to those of a first, whose vertices keep their numbers.
#pragma once

#include <vector>

#include "graph/storage/graph_dataset.hpp"
#include "store/array_writer.hpp"

namespace oarlock::graph {

/// What write_merged_ids() takes for each vertex of the second graph.
inline constexpr std::uint64_t merged_id_bytes = 8;

/// Writes the arrays of ids, numbers and places, and describes them in `info`. New vertices are
/// numbered after the old ones, in the order of their ids. Returns the number of each of `added`'s
/// vertices, which are in the order of its ids. Both have text ids, or neither has.
std::vector<std::uint32_t> write_merged_ids(const GraphDataset& old, const GraphDataset& added,
                                            store::ArraySink& dataset, GraphInfo& info);

}  // namespace oarlock::graph
