// One pass over the leads: each vertex's first two targets, or itself where it lacks one.
#pragma once

#include "graph/engine/engine.hpp"

namespace oarlock::graph {

/// Gets the worker, a vertex, and the leads of a run of vertices from that one on.
using VisitLeads = FunctionRef<void(unsigned, std::uint64_t, std::span<const std::byte>)>;

/// Visits at least this rank's vertices with arcs, on all workers and in no order. It closes
/// the edges, and loads the leads first if the whole graph would fit in memory.
void visit_leads(Engine& engine, VisitLeads visit);

}  // namespace oarlock::graph
