// Settles how the rows of an edge list or a list of vertices are read, and says what it guessed.
#pragma once

#include "graph/read/table_sample.hpp"

namespace oarlock::graph {

/// Both leave the reader at the first row of data.
RowFormat settle_edge_layout(const Reading& reading, TableSample& sample);
RowFormat settle_vertex_layout(const Reading& reading, const RowFormat& edges);

}  // namespace oarlock::graph
