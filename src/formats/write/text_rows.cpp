// Cells are written through a pointer, into room that is made a few KiB at a time.
#include "formats/write/text_rows.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>

#include "formats/text/fields.hpp"
#include "formats/text/spelling.hpp"

namespace oarlock::formats {
namespace {

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == text.npos;
}

/// A negative number is the same number to a spreadsheet, whereas `+440` would lose its plus.
bool cell_is_formula(std::string_view text) {
  const bool is_negative = text.starts_with('-') &&
                           text.find_first_not_of("-+.0123456789eE") == text.npos &&
                           parse_number(text);
  return text.find_first_of("=+-@\t\r") == 0 && !is_negative;
}

/// These bytes need quotes wherever they stand. Some spreadsheets split at semicolons.
constexpr std::uint8_t quoted_in_tsv = 1;
constexpr std::uint8_t quoted_in_csv = 2;
constexpr auto quoting_of_byte = [] {
  std::array<std::uint8_t, 256> table{};
  table['\t'] = table['\n'] = table['\r'] = quoted_in_tsv | quoted_in_csv;
  table[','] = table[';'] = table['"'] = quoted_in_csv;
  return table;
}();

bool cell_needs_quotes(std::string_view text, bool is_csv) {
  if (text.empty() || text.front() == '"' || text.front() == ' ' || text.back() == ' ') return true;
  // A reader drops a byte order mark from the start of a file.
  if (text.starts_with("\xef\xbb\xbf")) return true;
  unsigned found = 0;
  for (const unsigned char byte : text) {
    found |= quoting_of_byte[byte];
  }
  return (found & (is_csv ? quoted_in_csv : quoted_in_tsv)) != 0;
}

/// With its quotes doubled, two more around it, an apostrophe and a separator.
std::size_t most_cell_bytes(std::string_view text) {
  return 2 * text.size() + 4;
}

}  // namespace

bool resembles_typed_value(std::string_view text) {
  // The reader keeps a whole number after a plus or a zero as text.
  const bool is_key = text.find_first_of("+0") == 0 && is_digits(text.substr(1));
  return !is_key && content_of(trim_field(text)) != Content::word;
}

RowFormatter::RowFormatter(std::span<const Field> fields, bool is_csv, TextStyle style)
    : is_csv_(is_csv),
      separator_(is_csv ? ',' : '\t'),
      has_header_(is_csv || style.tabs_have_header),
      quotes_comment_marks_(style.quotes_comment_marks) {
  for (const Field& field : fields) {
    spellers_.emplace_back(field, style.reals);
    if (!has_header_) continue;
    // Quotes mark a cell as text only below a header that has none.
    std::string cell(most_cell_bytes(field.name), '\0');
    header_.text.append(cell.data(),
                        put_text(field.name, false, cell.data(), header_.guarded_cells));
    header_.text += &field == &fields.back() ? '\n' : separator_;
  }
}

char* RowFormatter::put_text(std::string_view text, bool keeps_type, char* into,
                             std::uint64_t& guarded) const {
  const bool is_guarded = is_csv_ && cell_is_formula(text);
  const bool is_quoted = cell_needs_quotes(text, is_csv_) ||
                         (quotes_comment_marks_ && (text[0] == '#' || text[0] == '%')) ||
                         (keeps_type && !is_guarded && resembles_typed_value(text));
  if (is_quoted) *into++ = '"';
  if (is_guarded) {
    *into++ = '\'';
    ++guarded;
  }
  if (!is_quoted) return std::ranges::copy(text, into).out;
  for (const char letter : text) {
    *into++ = letter;
    if (letter == '"') *into++ = letter;
  }
  *into++ = '"';
  return into;
}

void RowFormatter::format(std::span<const Column> columns, FormattedRows& into) const {
  std::string& text = into.text;
  char* end = text.data() + text.size();
  char* limit = end;
  const auto make_room = [&](std::size_t bytes) {
    if (static_cast<std::size_t>(limit - end) >= bytes) return;
    const auto used = static_cast<std::size_t>(end - text.data());
    text.resize(used + bytes + 4096);
    end = text.data() + used;
    limit = text.data() + text.size();
  };
  const char separator = separator_;
  for (std::size_t row = 0, rows = columns.front().size(); row < rows; ++row) {
    for (std::size_t at = 0; at < columns.size(); ++at) {
      const Column& column = columns[at];
      make_room(ValueSpeller::most_bytes + 1);
      if (column.is_null(row)) {
        // An empty cell alone is a blank line, which readers skip.
        if (columns.size() == 1) end = std::ranges::copy(std::string_view("NA"), end).out;
      } else if (column.kind == Kind::integer) {
        // The commonest kind is worth sparing the call.
        end = fmt::format_to(end, FMT_COMPILE("{}"), column.values[row]);
      } else if (column.kind == Kind::text) {
        make_room(most_cell_bytes(column.text(row)));
        end = put_text(column.text(row), has_header_, end, into.guarded_cells);
      } else {
        end = spellers_[at].spell(column, row, end);
      }
      *end++ = separator;
    }
    end[-1] = '\n';
  }
  text.resize(static_cast<std::size_t>(end - text.data()));
}

}  // namespace oarlock::formats
