// The first rows of an edge list or a list of vertices, split into fields for guessing.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/table_guess.hpp"
#include "graph/read/rows.hpp"

namespace oarlock::graph {

struct SampleRow {
  /// 0 for a row of a later part.
  std::uint64_t line = 0;
  std::string text;
  std::vector<std::string> fields;
  /// NetworkX's attributes, which TableSample::unwrap() takes from the end of `text`.
  std::string dictionary;
  bool starts_later_part = false;
  bool before_blank_line = false;

  /// Empty beyond the last field.
  std::string_view field(std::size_t column) const {
    return column < fields.size() ? std::string_view(fields[column]) : std::string_view();
  }
};

using SampleRows = std::span<const SampleRow>;

struct TableSample {
  formats::Place place;
  /// The comments above the first row, with their marks.
  std::vector<SampleRow> comments;
  /// Neither blank nor comments. Lines such as `#tag` are here only if there are no others.
  std::vector<SampleRow> rows;
  bool has_unmarked_rows = false;
  /// From a first line such as `sep=;`, which Excel reads and writes, or from unwrap().
  std::optional<char> declared_separator;

  /// Consumes nothing but that line and comments too long for one sample.
  static TableSample take(formats::LineReader& reader, const ReadOptions& options);

  /// If all rows are printed in one way, reduces their text to plain fields.
  Printed unwrap();

  formats::SeparatorGuess guess_separator() const;

  /// Fills the fields of the rows, and keeps fewer rows if they are very wide.
  void split(char separator);
};

/// Whether more than half of `rows` have a number in `column`.
bool is_numeric_column(SampleRows rows, std::size_t column);

/// The commonest number of fields; of equally common ones, the last to be seen.
std::size_t usual_width(SampleRows rows);

/// Whether no two of `rows` start with the same field.
bool has_distinct_labels(SampleRows rows);

/// Whether each of `rows` has one field more than `header`.
bool is_one_field_short(const SampleRow& header, SampleRows rows);

/// Whether that field is certainly a label in front: R quotes the row numbers, and pandas starts
/// the header with its separator.
bool shows_row_labels(const SampleRow& header, SampleRows rows);

/// What to make of lines such as `#tag` among the rows of `body`.
MarkedLines guess_marked_lines(const TableSample& sample, SampleRows body, const RowFormat& format,
                               const ReadOptions& options);

}  // namespace oarlock::graph
