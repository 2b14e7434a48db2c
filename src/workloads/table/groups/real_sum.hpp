// A sum of doubles that does not depend on their order.
//
// Values are cut into digits on one fixed grid of 64-bit bins, and each bin is summed by itself in
// integers, after Demmel and Nguyen's binned sums. Only the highest four bins are kept, so what is
// lost of a value is below 2^-180 of the largest one, and is the same in any order.
#pragma once

#include <array>
#include <cmath>

#include "table/groups/packing.hpp"

namespace oarlock::table {

/// Zeroed bytes are an empty sum.
class RealSum {
 public:
  /// Adds the real number with that key.
  void operator+=(Key key) {
    if (const unsigned oddity = oddity_of(key)) return add_oddities(oddity);
    const RealDigits digits(key);
    const Int128 sign = key < 0 ? -1 : 0;
    const Int128 low = (digits.low ^ sign) - sign;
    const Int128 high = (digits.high ^ sign) - sign;
    // Zeros are common and come at random, so they take the same branch as their neighbours.
    const auto at = static_cast<unsigned>(digits.bin - lowest_) & (0U - (key != 0 ? 1U : 0U));
    if (at < kept - 1) [[likely]] {
      bins_[at] += low;
      bins_[at + 1] += high;
      return;
    }
    add_to_bin(digits.bin + 1, high);
    add_to_bin(digits.bin, low);
  }

  static constexpr std::size_t most_packed_bytes = 2 + 4 * most_wide_bytes;

  /// Returns the end. Bins that are zero are left out.
  char* pack(char* into) const {
    char* const start = std::exchange(into, into + 2);
    unsigned used = 0;
    for (int at = 0; at < kept; ++at) {
      if (bins_[at] == 0) continue;
      used |= 1U << at;
      into = put_wide(into, bins_[at]);
    }
    start[0] = static_cast<char>(lowest_);
    start[1] = static_cast<char>(oddities_ << kept | used);
    return into;
  }

  /// Adds the sum that pack() has written at `from`, and moves past it.
  void absorb(const char*& from) {
    const int lowest = static_cast<unsigned char>(*from++);
    const unsigned marks = static_cast<unsigned char>(*from++);
    add_oddities(marks >> kept);
    add_to_bin(lowest + kept - 1, 0);
    for (unsigned used = marks % (1U << kept); used != 0; used &= used - 1) {
      const int at = lowest + std::countr_zero(used) - lowest_;
      const Int128 amount = take_wide(from);
      if (at >= 0) bins_[at] += amount;
    }
  }

  void add_oddities(unsigned oddities) { oddities_ |= oddities; }

  /// Also an amount of 0 drops the bins that are too far below this one.
  void add_to_bin(int bin, Int128 amount) {
    if (bin >= lowest_ + 2 * kept) {
      bins_ = {};
      lowest_ = bin - kept + 1;
    }
    for (; bin >= lowest_ + kept; ++lowest_) {
      bins_ = {bins_[1], bins_[2], bins_[3], 0};
    }
    if (bin >= lowest_) bins_[bin - lowest_] += amount;
  }

  long double value() const {
    if (oddities_ != 0) return oddities_ == 1 ? HUGE_VALL : oddities_ == 2 ? -HUGE_VALL : NAN;
    // With carries that leave each lower bin near zero, the bins cannot cancel each other.
    std::array<Int128, kept> bins = bins_;
    long double sum = 0;
    for (int at = 0; at < kept; ++at) {
      if (at + 1 < kept) {
        const auto rest = static_cast<std::int64_t>(bins[at]);
        bins[at + 1] += (bins[at] - rest) >> 64;
        bins[at] = rest;
      }
      if (bins[at] == 0) continue;
      sum += static_cast<long double>(bins[at]) * units[lowest_ + at];
    }
    return sum;
  }

 private:
  static constexpr int kept = 4;
  /// What 1 in each bin stands for.
  static constexpr auto units = [] {
    std::array<long double, 40> all{0x1p-1074L};
    for (std::size_t bin = 1; bin < all.size(); ++bin) {
      all[bin] = all[bin - 1] * 0x1p64L;
    }
    return all;
  }();

  std::array<Int128, kept> bins_;
  int lowest_;
  unsigned oddities_;
};

}  // namespace oarlock::table
