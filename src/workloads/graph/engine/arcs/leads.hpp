// One pass over the first two targets of every vertex, which a dataset keeps apart from the arcs.
#pragma once

#include <span>

#include "base/function_ref.hpp"
#include "graph/engine/job.hpp"

namespace oarlock::graph {

/// Gets a vertex, and the leads of a run of vertices from that one on.
using VisitLeads = FunctionRef<void(std::uint64_t, std::span<const std::byte>)>;

/// Visits this rank's even part of the vertices, on all workers and in no order. It uses the job's
/// memory for edges, so no Adjacency may exist meanwhile.
void visit_leads(Job& job, VisitLeads visit);

}  // namespace oarlock::graph
