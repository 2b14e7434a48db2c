// The one use of fast_float.
#include "formats/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <string>

namespace oarlock::formats {
namespace {

template <class Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  Integer value = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
  if (status != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<double> parse_with_mark(std::string_view text, char mark) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, status] = fast_float::from_chars_advanced(
      text.begin(), text.end(), value,
      fast_float::parse_options(fast_float::chars_format::general, mark));
  if (status == std::errc::invalid_argument || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace

std::optional<std::uint64_t> parse_count(std::string_view text) {
  return parse_integer<std::uint64_t>(text);
}

std::optional<std::int64_t> parse_plain_integer(std::string_view text) {
  if (text.starts_with("-0") || (text.starts_with('0') && text.size() > 1)) return std::nullopt;
  return parse_integer<std::int64_t>(text);
}

bool is_grouped(std::string_view text, char mark) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.size() < 5 || text.size() % 4 == 0 || text.starts_with('0')) return false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool digit = text[at] >= '0' && text[at] <= '9';
    if ((text.size() - at) % 4 == 0 ? text[at] != mark : !digit) return false;
  }
  return true;
}

std::optional<double> parse_number(std::string_view text, DecimalStyle style) {
  if (const auto value = parse_with_mark(text, style.mark)) return value;
  const char other = style.mark == '.' ? ',' : '.';
  const std::string_view whole = text.substr(0, text.find(style.mark));
  if (!is_grouped(whole, other)) return style.certain ? std::nullopt : parse_with_mark(text, other);
  const bool could_be_fraction = whole == text && std::ranges::count(text, other) == 1;
  if (could_be_fraction && !style.certain) return std::nullopt;
  std::string ungrouped(whole);
  std::erase(ungrouped, other);
  return parse_with_mark(ungrouped.append(text.substr(whole.size())), style.mark);
}

bool is_number(std::string_view text) {
  return parse_number(text, {.mark = '.'}) || parse_number(text, {.mark = ','});
}

const char* scan_number(const char* at, const char* end, double& value) {
  const auto [stop, status] = fast_float::from_chars(at, end, value);
  return status == std::errc() ? stop : nullptr;
}

}  // namespace oarlock::formats
