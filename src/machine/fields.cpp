// Splits lines and reads numbers, taking anything malformed as absent.
#include "machine/fields.hpp"

#include <algorithm>
#include <charconv>

namespace oarlock::machine {

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(separator));
    if (!piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

std::optional<std::uint64_t> leading_number(std::string_view text) {
  std::uint64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

std::string_view value_of(std::string_view lines, std::string_view key) {
  for (const std::string_view line : split(lines, '\n')) {
    if (line.substr(0, line.find_first_of(" \t")) == key) return trim(line.substr(key.size()));
  }
  return {};
}

unsigned count_cpu_list(std::string_view list) {
  std::uint64_t count = 0;
  for (const std::string_view range : split(list, ',')) {
    const auto first = leading_number(range);
    const auto last = leading_number(range.substr(range.find('-') + 1));
    if (first && last && *first <= *last) count += *last - *first + 1;
  }
  return static_cast<unsigned>(count);
}

}  // namespace oarlock::machine
