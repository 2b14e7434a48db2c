// Reads an edge list, and the list of vertices that may go with it.
#pragma once

#include "graph/read/rows.hpp"

namespace oarlock::graph {

struct EdgeListTotals : ReadTotals {
  RowFormat format;
};

/// Starts the sink and gives it the edges. `file_format` is an edge list or KONECT.
EdgeListTotals read_edge_list(const Reading& reading, FileFormat file_format);

/// `edges` is how the edge list was read.
ReadTotals read_vertex_list(const Reading& reading, const RowFormat& edges);

}  // namespace oarlock::graph
