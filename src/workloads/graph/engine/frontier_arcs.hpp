// The arcs that leave this rank's vertices of a frontier.
#pragma once

#include "graph/engine/engine.hpp"

namespace oarlock::graph {

std::uint64_t estimate_arcs(const Frontier& frontier, const Adjacency& side);

void visit_frontier(const Frontier& frontier, Adjacency& side, const VisitBlock& visit);

}  // namespace oarlock::graph
