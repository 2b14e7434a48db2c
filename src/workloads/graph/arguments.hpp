// Checks what a user gives to an algorithm.
#pragma once

#include "graph/engine/engine.hpp"

namespace oarlock::graph {

/// Throws InputError for an unknown option, a bad value, or options that exclude each other.
void check_options(const Algorithm& algorithm, const Arguments& arguments);

/// The same, and for a graph whose size or weights do not suit them.
void check_graph(const GraphDataset& graph, const Algorithm& algorithm, const Arguments& arguments);

/// Throws InputError for an id that is no vertex.
void check_vertices(const VertexIds& ids, const Algorithm& algorithm, const Arguments& arguments);

/// Collective. Rank 0 reads any file of vertices, whose ids are then those of `source`.
Arguments with_files_read(Engine& engine, const Algorithm& algorithm, Arguments arguments);

}  // namespace oarlock::graph
