// Tries each separator and decimal mark on a sample.
#include "formats/table_guess.hpp"

#include <algorithm>
#include <tuple>

#include "formats/fields.hpp"
#include "formats/numbers.hpp"

namespace oarlock::formats {

char guess_separator(std::span<const std::string_view> lines,
                     FunctionRef<bool(std::span<const std::string>)> is_header) {
  using Merit = std::tuple<std::size_t, bool, bool, std::size_t>;
  char best = blanks;
  Merit best_merit;
  for (const char separator : {'\t', ';', '|', '\x01', ',', blanks}) {
    std::size_t divided = 0;
    std::size_t numeric = 0;
    bool header = false;
    for (const std::string_view line : lines) {
      const std::vector<std::string> fields = split_fields(line, separator, 64);
      if (fields.size() < 2) continue;
      ++divided;
      if (parse_number(fields[0]) && parse_number(fields[1])) ++numeric;
      header = header || (divided <= 8 && is_header(fields));
    }
    if (numeric * 2 < lines.size()) numeric = 0;
    // Blanks also divide `source, target` and a title such as "From here to there".
    header = header && separator != blanks;
    if (!header && (divided == 0 || divided * 2 < lines.size())) continue;
    if (const Merit merit{numeric, header, separator != blanks, divided}; merit > best_merit) {
      best = separator;
      best_merit = merit;
    }
  }
  return best;
}

char guess_decimal_mark(std::span<const std::string_view> numbers, char separator) {
  const auto shows = [&](char mark, bool even_if_grouped) {
    return std::ranges::any_of(numbers, [&](std::string_view number) {
      return number.find(mark) != std::string_view::npos &&
             parse_number(number, {.mark = mark, .certain = true}) &&
             (even_if_grouped || !is_grouped(number, mark));
    });
  };
  if (shows('.', false)) return '.';
  if (shows(',', false)) return ',';
  return separator == ';' && (shows(',', true) || !shows('.', true)) ? ',' : '.';
}

}  // namespace oarlock::formats
