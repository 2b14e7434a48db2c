// What the parsers of rows count, and the first of each oddity that deserves a note.
#pragma once

#include <optional>

#include "graph/read/reading.hpp"

namespace oarlock::graph {

struct RowFindings {
  ReadTotals totals;
  std::optional<formats::Place> first_text_id;
  std::optional<formats::Place> first_float_id;
  std::optional<formats::Place> first_repeated_header;
  std::optional<formats::Place> first_commented_row;

  void merge(const RowFindings& other) {
    totals.rows += other.totals.rows;
    keep_first(totals.first_negative_weight, other.totals.first_negative_weight);
    keep_first(first_text_id, other.first_text_id);
    keep_first(first_float_id, other.first_float_id);
    keep_first(first_repeated_header, other.first_repeated_header);
    keep_first(first_commented_row, other.first_commented_row);
  }

  void tell(const Reading& reading) const {
    const auto note = [&](std::optional<formats::Place> place, std::string_view text) {
      if (place) reading.note(fmt::format("{}: {}", reading.reader.name(*place), text));
    };
    note(first_repeated_header, "skipped a repeat of the header, and any later one");
    note(first_text_id,
         "most ids are numbers, but one here is text; start the line with # if it is not data");
    note(first_float_id,
         "an id is not a plain whole number; ids are kept as written, so 1000, 1000.0, 1,000 and "
         "1e+03 would be four vertices");
    note(first_commented_row,
         "skipped this line as a comment, and any like it, though it has the shape of a row "
         "(--comments)");
  }
};

}  // namespace oarlock::graph
