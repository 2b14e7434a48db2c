// Chooses the columns of a table that hold a graph's ids and weights.
#pragma once

#include <memory>
#include <optional>

#include "graph/read/read_graph.hpp"

namespace oarlock::graph {

struct EdgeColumns {
  std::size_t from = 0;
  std::size_t to = 1;
  std::optional<std::size_t> weight;
  /// Where weights would be, had the first rows any.
  std::optional<std::size_t> absent_weight;
};

formats::Expectation expect_edges(const ReadOptions& options);

/// By the flags, the names, or the position. Tells `table` what it guessed, and throws InputError
/// where two choices are as likely.
EdgeColumns choose_edge_columns(formats::SourceTable& table, const ReadOptions& options);

/// Opens a list of vertices, with the ids in the `ends` of `edges` as evidence of its layout.
std::unique_ptr<formats::SourceTable> open_vertices(formats::Input& input,
                                                    const formats::SourceTable& edges,
                                                    const EdgeColumns& ends,
                                                    const ReadOptions& options,
                                                    formats::ReadJob& context);

std::size_t choose_vertex_column(formats::SourceTable& table, const formats::SourceTable& edges,
                                 const EdgeColumns& ends);

}  // namespace oarlock::graph
