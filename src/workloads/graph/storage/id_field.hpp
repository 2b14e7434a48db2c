// Describes a column of a graph's ids to the writer.
#pragma once

#include <string>

#include "formats/columns.hpp"
#include "graph/storage/vertex_ids.hpp"

namespace oarlock::graph {

/// A typed file states its types before its first row, so for such an `output` this reads all text
/// ids, to see whether they are UTF-8.
formats::Field id_field(const VertexIds& ids, std::uint64_t vertices, const std::string& output,
                        std::string name);

}  // namespace oarlock::graph
