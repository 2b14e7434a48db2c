// Describes a column of a graph's ids to the writer.
#pragma once

#include <string>

#include "formats/columns.hpp"
#include "graph/storage/vertex_ids.hpp"
#include "oarlock/range.hpp"

namespace oarlock::graph {

/// A typed file states its types before its first row, so for such an `output` this reads the text
/// ids at `places`, to see whether they are UTF-8.
formats::Field id_field(const VertexIds& ids, Range places, const std::string& output,
                        std::string name);

}  // namespace oarlock::graph
