// A segment's pieces in memory, as far as they have been read.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "table/storage/column.hpp"

namespace oarlock::table {

/// Places in a segment, in ascending order.
using Rows = std::span<const std::uint16_t>;

/// Of at least one row.
inline bool are_consecutive(Rows rows) {
  return rows.back() - rows.front() + 1 == std::ssize(rows);
}

struct PieceView : Piece {
  const std::byte* data = nullptr;

  bool is_null(std::size_t row) const {
    if (!has_bitmap()) return nulls != 0;
    return (std::to_integer<unsigned>(data[bitmap_start() + row / 8]) >> row % 8 & 1) != 0;
  }

  std::string_view word(std::uint64_t code) const {
    const auto* const bounds = reinterpret_cast<const std::uint32_t*>(data + dictionary_start());
    const auto* const letters = reinterpret_cast<const char*>(bounds + top_code + 2);
    return {letters + bounds[code], bounds[code + 1] - bounds[code]};
  }

  /// Calls `visit` with a pointer to the codes, of their own type, unless their width is 0.
  template <class Visit>
  void with_codes(const Visit& visit) const {
    if (width == 1) visit(reinterpret_cast<const std::uint8_t*>(data));
    if (width == 2) visit(reinterpret_cast<const std::uint16_t*>(data));
    if (width == 4) visit(reinterpret_cast<const std::uint32_t*>(data));
    if (width == 8) visit(reinterpret_cast<const std::uint64_t*>(data));
  }

  std::uint64_t code_of(std::size_t row) const {
    std::uint64_t code = 0;
    with_codes([&](const auto* codes) { code = codes[row]; });
    return code;
  }

  std::size_t longest_word() const {
    const auto* const bounds = reinterpret_cast<const std::uint32_t*>(data + dictionary_start());
    std::uint32_t longest = 0;
    for (std::uint64_t code = 0; coding == Coding::word && code <= top_code; ++code) {
      longest = std::max(longest, bounds[code + 1] - bounds[code]);
    }
    return longest;
  }

  void prefetch_words(Rows chosen) const {
    for (std::size_t at = 0; coding == Coding::word && at < chosen.size(); ++at) {
      const std::string_view text = word(code_of(chosen[at]));
      __builtin_prefetch(text.data());
      __builtin_prefetch(text.data() + text.size());
    }
  }

  /// Writes `convert` of each row's code. Consecutive rows take a loop that can be vectorised.
  template <class Result, class Convert>
  void read_codes(Rows chosen, Result* __restrict into, const Convert& convert) const {
    if (chosen.empty()) return;
    if (width == 0) std::fill_n(into, chosen.size(), convert(std::uint8_t{0}));
    with_codes([&](const auto* codes) {
      if (are_consecutive(chosen)) {
        std::transform(codes + chosen.front(), codes + chosen.back() + 1, into, convert);
      } else {
        std::ranges::transform(chosen, into, [&](std::size_t row) { return convert(codes[row]); });
      }
    });
  }

  /// Of a column of real numbers.
  void read_reals(Rows chosen, double* into) const {
    constexpr std::int64_t exact = std::int64_t{1} << 52;
    if (coding != Coding::scaled || top_code > INT32_MAX || base < -exact || base > exact) {
      const Piece piece = *this;
      return read_codes(chosen, into,
                        [piece](std::uint64_t code) { return real_of_key(piece.key_of(code)); });
    }
    read_codes(chosen, into,
               [first = static_cast<double>(base), by = static_cast<double>(factor)](auto code) {
                 return (first + static_cast<std::int32_t>(code)) / by;
               });
  }
};

/// A view for each of a query's columns.
using Segment = std::span<const PieceView>;

}  // namespace oarlock::table
