// Formats rows as CSV for spreadsheets, or as exact values between tabs.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/write/spelling.hpp"

namespace oarlock::formats {

/// What differs between the commands' text outputs.
struct TextStyle {
  /// A CSV file always has one.
  bool tabs_have_header = false;
  RealStyle reals = RealStyle::marked;
  /// For rows that will be imported, whose reader could take some for comments.
  bool quotes_comment_marks = false;
};

struct FormattedRows {
  std::string text;
  /// The cells that got an apostrophe, because a spreadsheet would run them.
  std::uint64_t guarded_cells = 0;
};

/// Text is quoted as in RFC 4180 where a reader would otherwise split or trim it. Below a header it
/// is also quoted where it resembles_typed_value(). Thread-safe.
class RowFormatter {
 public:
  RowFormatter(std::span<const Field> fields, bool is_csv, TextStyle style);

  /// Empty if the format has none.
  const FormattedRows& header() const { return header_; }

  /// Appends a line for each row.
  void format(std::span<const Column> columns, FormattedRows& into) const;

 private:
  char* put_text(std::string_view text, bool keeps_type, char* into, std::uint64_t& guarded) const;

  bool is_csv_;
  char separator_;
  bool has_header_;
  bool quotes_comment_marks_;
  std::vector<ValueSpeller> spellers_;
  FormattedRows header_;
};

/// Whether a reader takes this text, unless it is quoted, for a number, an ISO date or time, a
/// boolean or a null. Keys such as `01067` and `+440` read back as text.
bool resembles_typed_value(std::string_view text);

}  // namespace oarlock::formats
