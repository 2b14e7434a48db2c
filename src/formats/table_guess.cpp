// Tries each separator and decimal mark on a sample.
#include "formats/table_guess.hpp"

#include <algorithm>
#include <tuple>

#include "formats/fields.hpp"
#include "formats/numbers.hpp"

namespace oarlock::formats {
namespace {

/// Whether `line` has `separator` outside every stretch that some separator would take as quoted.
bool has_outside_quotes(std::string_view line, char separator) {
  constexpr auto npos = std::string_view::npos;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == separator || (separator == blanks && line[at] == '\t')) return true;
    const bool opens =
        line[at] == '"' && (at == 0 || std::string_view(" \t;|,").find(line[at - 1]) != npos);
    if (opens && line.find('"', at + 1) != npos) at = line.find('"', at + 1);
  }
  return false;
}

/// Whether every comma is the decimal mark of a third or later word, as in `a b 0,5`.
bool commas_are_decimal(std::span<const std::string_view> lines) {
  return std::ranges::all_of(lines, [](std::string_view line) {
    if (!has_outside_quotes(line, ',')) return true;
    const std::vector<std::string> words = split_fields(line, blanks, 64);
    std::ptrdiff_t marks = 0;
    for (std::size_t at = 2; at < words.size(); ++at) {
      if (is_number(words[at])) marks += std::ranges::count(words[at], ',');
    }
    return marks == std::ranges::count(line, ',');
  });
}

/// Whether commas too would divide all `lines` alike, and inside what `separator` makes the first
/// two fields. A comma before a space is part of a name.
bool commas_compete(std::span<const std::string_view> lines, char separator) {
  return std::ranges::all_of(lines, [&](std::string_view line) {
    const std::string_view ids = line.substr(0, line.find(separator, line.find(separator) + 1));
    return has_outside_quotes(ids, ',') && ids.find(", ") == std::string_view::npos &&
           split_fields(line, ',', 64).size() == split_fields(lines[0], ',', 64).size();
  });
}

}  // namespace

SeparatorGuess guess_separator(std::span<const std::string_view> lines,
                               FunctionRef<bool(std::span<const std::string>)> is_header) {
  using Merit = std::tuple<std::size_t, bool, bool, std::size_t>;
  char best = blanks;
  Merit best_merit;
  for (const char separator : {'\t', ';', '|', '\x01', ',', blanks}) {
    if (separator == ',' && commas_are_decimal(lines)) continue;
    std::size_t divided = 0;
    std::size_t numeric = 0;
    bool header = false;
    for (const std::string_view line : lines) {
      if (!has_outside_quotes(line, separator)) continue;
      const std::vector<std::string> fields = split_fields(line, separator, 64);
      // A bad quote ends the fields early, and is a fault of its line, not of the separator.
      if (fields.size() >= 2 || separator != blanks) ++divided;
      if (fields.size() < 2) continue;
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
  const bool proven = std::get<0>(best_merit) > 0 || std::get<1>(best_merit);
  return {best, !proven && (best == ';' || best == '|') && commas_compete(lines, best)};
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
