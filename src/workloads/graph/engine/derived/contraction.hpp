// The two ways to find the arcs between groups of vertices.
#pragma once

#include "graph/engine/derived/spilled_adjacency.hpp"
#include "graph/engine/labels/tally_tables.hpp"

namespace oarlock::graph {

/// Collective. Gives `groups` its arcs. `total` bounds the sum of their weights.
void contract_by_sorting(TallyTables& tables, const std::uint32_t* group_of, double total,
                         Engine& groups);

/// For both ways.
inline std::size_t group_weight_bytes(double total) {
  return total < 0x1p24 ? sizeof(float) : sizeof(double);
}
void adopt_arcs(Engine& groups, const std::shared_ptr<SpilledAdjacency>& arcs, double total);

}  // namespace oarlock::graph
