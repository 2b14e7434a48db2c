// Guesses which two columns of a table hold the ends of its edges.
#pragma once

#include "graph/read/column_names.hpp"
#include "graph/read/table_sample.hpp"

namespace oarlock::graph {

struct EndsGuess {
  EndColumns ends;
  /// Another pair that is about as likely.
  std::optional<EndColumns> rival;
};

/// `names` is empty for a table without a header.
EndsGuess guess_end_columns(std::span<const std::string> names, SampleRows body);

/// Whether the table has a column for each row, so that no two columns are the ends.
bool is_adjacency_matrix(std::span<const std::string> names, SampleRows body);

}  // namespace oarlock::graph
