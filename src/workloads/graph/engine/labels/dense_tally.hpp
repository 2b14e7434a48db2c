// Adds up arcs by their targets' labels, in an array that has a place for every label.
#pragma once

#include "oarlock/detail/graph/arc_block.hpp"
#include "oarlock/graph/label_tally.hpp"

namespace oarlock::graph {

/// As WholeWeights says. `W` is void without weights.
template <class W>
std::int64_t whole_weight(const detail::ArcBlock& block, std::size_t arc, double scale) {
  if constexpr (std::is_void_v<W>) return 1;
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): no weight is negative.
  return static_cast<std::int64_t>(block.weight<W>(arc) * scale + 0.5);
}

/// One worker's. Unlike a hash table it takes no branch that depends on a label.
struct DenseTally {
  /// For each label below `labels`, and one more for all others. They are 0 between two tallies.
  std::int64_t* totals = nullptr;
  std::uint32_t labels = 0;
  /// The labels whose total is above 0.
  std::uint32_t* seen = nullptr;
  std::size_t count = 0;

  static std::uint64_t bytes_for(std::uint64_t labels) {
    return (labels + 2) / 2 * 2 * (sizeof(std::int64_t) + sizeof(std::uint32_t)) + 8;
  }

  /// `memory` is zeroed, and has bytes_for() them.
  static DenseTally in(std::byte* memory, std::uint64_t labels) {
    auto* const totals = reinterpret_cast<std::int64_t*>(memory);
    return {totals, static_cast<std::uint32_t>(labels),
            reinterpret_cast<std::uint32_t*>(totals + labels + 1)};
  }

  /// Returns the weight of a loop, which it leaves out, or else 0.
  template <class V, class W>
  std::int64_t add(const detail::ArcBlock& block, std::uint64_t vertex,
                   const std::uint32_t* label_of, double scale) {
    const V* const targets = static_cast<const V*>(block.targets);
    const std::size_t last = block.end_of(vertex);
    DenseTally own = *this;
    std::int64_t loop = 0;
    // A load may wait for the addresses of all earlier stores, so none of those depends on a load
    // in the same loop.
    std::array<std::uint32_t, 64> fetched;
    for (std::size_t first = block.begin_of(vertex); first < last; first += fetched.size()) {
      const std::size_t some = std::min(last - first, fetched.size());
      const std::uint32_t leading = std::min(label_of[targets[first]], own.labels);
      std::uint32_t differences = 0;
      for (std::size_t at = 0; at < some; ++at) {
        fetched[at] = std::min(label_of[targets[first + at]], own.labels);
        differences |= (fetched[at] ^ leading) | (targets[first + at] == vertex ? 1U : 0U);
      }
      // Inside a community all labels are the same, and each addition would wait for the last.
      if (differences == 0) {
        std::int64_t sum = 0;
        for (std::size_t at = 0; at < some; ++at) {
          sum += whole_weight<W>(block, first + at, scale);
        }
        if (sum != 0 && own.totals[leading] == 0) own.seen[own.count++] = leading;
        own.totals[leading] += sum;
        continue;
      }
      std::uint64_t are_new = 0;
      for (std::size_t at = some; at-- > 0;) {
        std::int64_t weight = whole_weight<W>(block, first + at, scale);
        if (targets[first + at] == vertex) [[unlikely]]
          loop = std::exchange(weight, 0);
        const std::int64_t total = own.totals[fetched[at]];
        own.totals[fetched[at]] = total + weight;
        are_new =
            2 * are_new + (static_cast<unsigned>(total == 0) & static_cast<unsigned>(weight != 0));
      }
      detail::for_each_bit(are_new, 0,
                           [&](std::size_t at) { own.seen[own.count++] = fetched[at]; });
    }
    count = own.count;
    return loop;
  }
};

}  // namespace oarlock::graph
