// Parses in parallel the files that have one edge, or one vertex, on each line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/fields.hpp"
#include "formats/numbers.hpp"
#include "graph/read/reading.hpp"

namespace oarlock::graph {

/// What a line such as `#tag` is. Only `never_comments` makes a row of `# words`.
enum class MarkedLines { comments, noted_if_rows, rows, refused_if_rows, never_comments };

/// How a program printed the rows: `1 2`, Spark's `(1,2)`, or NetworkX's `1 2 {'weight': 7}`.
enum class Printed { plain, tuples, dictionaries };

/// What may stand beyond a row's expected columns. A number there may be a weight that would be
/// lost, and text may be the rest of an id that needed quotes.
enum class Surplus { nothing, text, anything };

/// Columns count from 0.
struct RowFormat {
  char separator = formats::blanks;
  std::size_t from = 0;
  /// Not set for a list of vertices.
  std::optional<std::size_t> to = 1;
  std::optional<std::size_t> weight;
  /// Where weights would be, had the sample any. A number there is an error.
  std::optional<std::size_t> absent_weight;
  Printed printed = Printed::plain;
  /// The key that stands for either of those columns in a dictionary.
  std::string weight_key;
  formats::DecimalStyle decimal;
  std::size_t width = 2;
  Surplus surplus = Surplus::nothing;
  MarkedLines marked_lines = MarkedLines::comments;

  /// The header row, which each part may repeat on the same line.
  std::vector<std::string> header;
  std::uint64_t header_line = 0;
  /// The ids are mostly numbers, so that another one deserves a note.
  bool numeric_ids = false;
  /// The ids of the first rows, sorted, by which to know them in a list of vertices.
  std::vector<std::string> sampled_ids;

  /// If set, an id is an integer from 1 to this.
  std::optional<std::uint64_t> declared_vertices;
  /// The letter that starts each edge in DIMACS, and is not a column.
  char tag = 0;
  /// Sources and targets are numbered apart, and get the prefixes L and R.
  bool bipartite = false;
  /// Each edge implies its reverse, with the opposite weight.
  bool skew = false;
};

/// The rows `FROM TO [WEIGHT]` of a file that declares its `vertices`.
RowFormat declared_rows(const ReadOptions& options, std::uint64_t vertices, bool weighted);

/// Gives the remaining rows of `reading` to its sink.
ReadTotals read_rows(const Reading& reading, const RowFormat& format);

}  // namespace oarlock::graph
