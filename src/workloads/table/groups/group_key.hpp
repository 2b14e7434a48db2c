// A group's key: its columns' values as bytes that sort as the values do, with nulls last. No key
// is the start of another.
#pragma once

#include <bit>
#include <cstring>

#include "table/groups/states.hpp"

namespace oarlock::table {

/// Whatever holds keys has so many readable bytes after each.
inline constexpr std::size_t key_slack = 8;

/// The first eight bytes, padded with zeros, as a number. Two keys with one head are equal unless
/// they are longer than that.
inline std::uint64_t head_of(std::string_view key) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, key.data(), sizeof bits);
  return __builtin_bswap64(bits) &
         (key.size() < sizeof bits ? ~(UINT64_MAX >> 8 * key.size()) : UINT64_MAX);
}

inline constexpr std::size_t most_number_key_bytes = 9;
inline std::size_t most_key_bytes(std::string_view text) {
  return 2 * text.size() + 3;
}

/// These write one column's part of a key, and return its end.
char* put_null_key(char* into);
char* put_text_key(char* into, std::string_view text);

/// A byte for the sign and the length, and then the bytes that the number needs.
inline char* put_number_key(char* into, Key number) {
  const auto bits = static_cast<std::uint64_t>(number);
  const auto bytes = static_cast<unsigned>(std::bit_width(number < 0 ? ~bits : bits) + 7) / 8;
  *into = static_cast<char>(number < 0 ? 0x7f - bytes : 0x80 + bytes);
  const std::uint64_t digits = __builtin_bswap64(bits << (64 - 8 * bytes) % 64);
  std::memcpy(into + 1, &digits, sizeof digits);
  return into + 1 + bytes;
}

/// Removes the first column's part from `key`.
void take_key(std::string_view& key, Kind kind, Value& value);

}  // namespace oarlock::table
