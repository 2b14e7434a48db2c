// Reads the dates and times in delimited text.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace oarlock::formats {

/// What 01/02/2024 starts with. Between dots the day is first, unless the order is `month_always`.
enum class DateOrder : std::uint8_t { day_first, month_first, month_always };

struct DateTime {
  /// From 1970; nothing for a time of day.
  std::optional<std::int64_t> days;
  /// From that midnight, in UTC if there is a zone; nothing for a date.
  std::optional<std::int64_t> nanoseconds;
  bool has_zone = false;
  /// Another order would give another date, or none.
  bool needs_order = false;
};

/// `2024-01-31`, `31.01.2024`, `1/31/2024`, `31 Jan 2024` or `January 31, 2024`; a time such as
/// `9:30`, `09:30:05.25` or `9:30 PM`; or both, perhaps with `Z`, `UTC`, `GMT` or an offset.
std::optional<DateTime> parse_moment(std::string_view text, DateOrder order);

/// Whether `text` starts as a date does, though perhaps one that cannot be read: `15/03/24`.
bool resembles_date(std::string_view text);

}  // namespace oarlock::formats
