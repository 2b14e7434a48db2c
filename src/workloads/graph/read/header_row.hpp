// Decides which of an edge list's first rows are titles, and whether the next names the columns.
#pragma once

#include "graph/read/table_sample.hpp"

namespace oarlock::graph {

struct TableStart {
  std::size_t titles = 0;
  /// The row after the titles, or the last comment before it without its mark.
  std::optional<SampleRow> header;
  /// The rows of data, without the headers of later parts.
  std::vector<SampleRow> body;
};

/// `sample` has been split by `separator`. Throws InputError if its first row could be either.
TableStart find_table_start(const TableSample& sample, char separator, const ReadOptions& options,
                            const formats::LineReader& reader);

}  // namespace oarlock::graph
