// The vertices that a rank owns, or the words of a bitmap that cover them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "oarlock/range.hpp"

namespace oarlock::detail {

/// Ascending runs of indices, the empty ones last. An index's place counts those before it.
struct Runs {
  std::array<Range, 3> runs{};

  std::uint64_t size() const { return runs[0].size() + runs[1].size() + runs[2].size(); }
  bool contains(std::uint64_t index) const {
    return runs[0].contains(index) || runs[1].contains(index) || runs[2].contains(index);
  }

  /// Calls `visit(Range)` for the indices at `places`.
  template <class Visit>
  [[gnu::always_inline]] void for_places(Range places, const Visit& visit) const {
    for (const Range* run = runs.data(); !places.empty(); ++run) {
      const std::size_t size = run->size();
      if (places.first < size)
        visit(Range(run->first + places.first, run->first + std::min(places.last, size)));
      places = {places.first - std::min(places.first, size),
                places.last - std::min(places.last, size)};
    }
  }

  /// Calls `visit(Range)` for the indices of `within` that are in no run.
  template <class Visit>
  void for_gaps(Range within, const Visit& visit) const {
    std::size_t first = within.first;
    for (const Range run : runs) {
      if (run.empty() || run.first >= within.last) break;
      if (first < run.first) visit(Range(first, run.first));
      first = std::max(first, run.last);
    }
    if (first < within.last) visit(Range(first, within.last));
  }
};

}  // namespace oarlock::detail
