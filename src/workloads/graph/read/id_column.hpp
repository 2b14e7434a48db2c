// Checks the ids in a column, and tells whole numbers in other spellings from text.
#pragma once

#include <span>
#include <string>

#include "graph/read/read_graph.hpp"

namespace oarlock::graph {

class IdColumn {
 public:
  /// `column` is one of `id_columns`. The table must outlive this.
  IdColumn(const formats::SourceTable& table, std::size_t column,
           std::span<const std::size_t> id_columns, const ReadOptions& options);

  /// Its first rows are numbers, and `2.0` and `1e+05` in it are whole ones.
  bool holds_integers() const { return holds_integers_; }

  /// Whether text() would give every id of `values` as it stands.
  bool takes_as_written(const formats::Column& values) const;

  /// The id in a row of the batch's column `values`, as text, which may lie in `buffer`. Throws
  /// InputError for one that no graph can have. Thread-safe.
  std::string_view text(const formats::Batch& batch, const formats::Column& values, std::size_t row,
                        std::string& buffer) const;

 private:
  const formats::SourceTable& table_;
  std::size_t column_;
  const ReadOptions& options_;
  bool holds_integers_;
};

}  // namespace oarlock::graph
