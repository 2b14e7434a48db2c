// A column's name and type, and the keys of its values.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/columns.hpp"
#include "table/storage/piece.hpp"

namespace oarlock::table {

using formats::Int128;
using formats::Kind;

/// A natural's key is this much less than its value.
inline constexpr Int128 natural_bias = Int128{1} << 63;

/// Its kind is neither `list` nor `other`.
struct StoredColumn : formats::Field {
  /// Of all its pieces, and of the largest.
  std::uint64_t bytes = 0;
  std::uint64_t piece_bytes = 0;
  /// Text that is mostly dates, and would not sort as they do.
  bool has_unread_dates = false;

  /// A text file cannot show what type such a column was meant to have.
  bool is_empty_text() const { return kind == Kind::text && bytes == 0; }

  static StoredColumn from_json(const Json& described);
  Json describe() const;
};

inline double real_of_key(Key key) {
  return key < 0 ? -std::bit_cast<double>(-key) : std::bit_cast<double>(key);
}

/// Of the first eight bytes. A lesser key means a lesser text.
Key key_of_prefix(std::string_view text);

Int128 power_of_ten(int exponent);

/// Rounds down, also below zero. `divisor` is positive.
inline Int128 divide_down(Int128 value, Int128 divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

}  // namespace oarlock::table
