// Constants are read in integers, so that a comparison with a decimal or a time is exact.
#include "table/spelling.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <clocale>
#include <cmath>

#include "base/text/text.hpp"
#include "table/storage/table.hpp"

namespace oarlock::table {
namespace {

constexpr std::int64_t day_seconds = 86'400;

bool skip_letter(std::string_view& text, char letter) {
  if (!text.starts_with(letter)) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text, std::size_t most = SIZE_MAX) {
  const std::string_view digits =
      text.substr(0, std::min(most, text.find_first_not_of("0123456789")));
  text.remove_prefix(digits.size());
  return digits;
}

/// Exactly `count` digits, or -1.
int take_field(std::string_view& text, std::size_t count) {
  const std::string_view digits = take_digits(text, count);
  return digits.size() == count ? std::stoi(std::string(digits)) : -1;
}

/// Of `digits` times 10^`exponent`. What is beyond all keys stays beyond them.
Position position_of(std::string_view digits, std::int64_t exponent) {
  const Int128 beyond = Int128{1} << 100;
  const std::int64_t whole = std::ssize(digits) + std::min<std::int64_t>(exponent, 100);
  Position position;
  for (std::int64_t at = 0; at < std::max<std::int64_t>(whole, std::ssize(digits)); ++at) {
    const int digit = at < std::ssize(digits) ? digits[at] - '0' : 0;
    if (at < whole) position.floor = std::min(position.floor * 10 + digit, beyond);
    if (at >= whole && digit != 0) position.is_exact = false;
  }
  return position;
}

std::optional<Position> locate_exact(std::string_view text, int scale) {
  const bool is_negative = skip_letter(text, '-');
  std::string digits(take_digits(text));
  const std::string_view fraction = skip_letter(text, '.') ? take_digits(text) : "";
  digits += fraction;
  int exponent = 0;
  if (skip_letter(text, 'e')) {
    skip_letter(text, '+');
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), exponent);
    if (failure != std::errc()) return std::nullopt;
    text = {end, text.end()};
  }
  if (digits.empty() || !text.empty()) return std::nullopt;
  Position position = position_of(digits, std::int64_t{exponent} + scale - std::ssize(fraction));
  if (is_negative) position.floor = -position.floor - (position.is_exact ? 0 : 1);
  return position;
}

/// A float32 column meets the constant as a float32, so that `x = 0.1` finds what was 0.1.
std::optional<Position> locate_real(const std::string& text, const StoredColumn& column) {
  char* end = nullptr;
  // A program that hosts the library may have chosen a decimal comma.
  static const auto plain = newlocale(LC_NUMERIC_MASK, "C", nullptr);
  double value = strtod_l(text.c_str(), &end, plain);
  if (text.empty() || end != text.c_str() + text.size()) return std::nullopt;
  if (column.type == "float" && std::abs(value) < 0x1p127) value = static_cast<float>(value);
  return Position{key_of_real(value)};
}

std::optional<std::int64_t> take_days(std::string_view& text) {
  const int year = take_field(text, 4);
  const int month = skip_letter(text, '-') ? take_field(text, 2) : -1;
  const int day = skip_letter(text, '-') ? take_field(text, 2) : -1;
  const auto date = std::chrono::year(year) / month / day;
  if (std::min({year, month, day}) < 0 || !date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

/// `HH:MM[:SS[.F]][Z|+HH[:MM]]`, to the end of the text, in nanoseconds.
std::optional<Position> locate_clock(std::string_view text) {
  const int hour = take_field(text, 2);
  const int minute = skip_letter(text, ':') ? take_field(text, 2) : -1;
  const int second = skip_letter(text, ':') ? take_field(text, 2) : 0;
  const std::string_view fraction = skip_letter(text, '.') ? take_digits(text) : "";
  int ahead_minutes = 0;
  if (const bool is_west = skip_letter(text, '-'); is_west || skip_letter(text, '+')) {
    const int hours = take_field(text, 2);
    skip_letter(text, ':');
    const int minutes = text.empty() ? 0 : take_field(text, 2);
    if (hours < 0 || minutes < 0) return std::nullopt;
    ahead_minutes = (hours * 60 + minutes) * (is_west ? -1 : 1);
  }
  skip_letter(text, 'z');
  if (!text.empty() || std::min({hour, minute, second}) < 0 || hour > 23 || minute > 59 ||
      second > 59) {
    return std::nullopt;
  }
  Position position = position_of(fraction, 9 - std::ssize(fraction));
  position.floor += ((hour * 60 + minute - ahead_minutes) * 60 + second) * power_of_ten(9);
  return position;
}

std::optional<Position> locate_moment(std::string_view text, const StoredColumn& column) {
  const Int128 day_nanoseconds = day_seconds * power_of_ten(9);
  const auto days = column.kind == Kind::time ? 0 : take_days(text);
  const bool has_clock =
      column.kind == Kind::time || skip_letter(text, ' ') || skip_letter(text, 't');
  const auto clock = has_clock ? locate_clock(text) : Position{};
  if (!days || !clock || (!has_clock && !text.empty())) return std::nullopt;
  const Int128 moment = *days * day_nanoseconds + clock->floor;
  const Int128 tick = column.kind == Kind::date ? day_nanoseconds : power_of_ten(9 - column.scale);
  return Position{divide_down(moment, tick), clock->is_exact && moment % tick == 0};
}

}  // namespace

std::optional<Position> locate(std::string_view text, const StoredColumn& column) {
  const std::string word = lower_case(text);
  if (column.kind == Kind::real) return locate_real(word, column);
  if (column.kind >= Kind::date) return locate_moment(word, column);
  if (column.kind == Kind::boolean && (word == "true" || word == "false")) {
    return Position{word == "true" ? 1 : 0};
  }
  auto position = locate_exact(word, column.scale);
  if (position && column.kind == Kind::natural) position->floor -= natural_bias;
  return position;
}

}  // namespace oarlock::table
