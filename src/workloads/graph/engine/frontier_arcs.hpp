// The arcs that leave this rank's vertices of a frontier.
#pragma once

#include "graph/engine/engine.hpp"

namespace oarlock::graph {

std::uint64_t estimate_arcs(const Frontier& frontier, const Adjacency& side);

void visit_frontier(const Frontier& frontier, Adjacency& side, const VisitBlock& visit);

/// All the arcs of a lone rank that has vertices, if its budget holds them decoded. They stay valid
/// as those of Engine::arcs() do.
std::optional<ArcBlock> whole_block(Engine& engine, Route route);

}  // namespace oarlock::graph
