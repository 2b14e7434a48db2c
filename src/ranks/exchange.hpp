// Typed collectives built on World.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "ranks/world.hpp"

namespace oarlock::ranks {

template <class T>
T all_reduce(World& world, T value, Reduction reduction) {
  world.all_reduce(std::span(&value, 1), reduction);
  return value;
}

/// Rank 0's `text`.
inline std::string broadcast_text(World& world, std::string text) {
  text.resize(
      all_reduce(world, std::uint64_t{world.rank() == 0 ? text.size() : 0}, Reduction::max));
  world.broadcast(std::as_writable_bytes(std::span(text)), 0);
  return text;
}

/// Rank r supplies the values from bounds[r] to bounds[r + 1], and all get the whole.
template <class T>
void all_gather(World& world, std::span<T> values, std::vector<std::uint64_t> bounds) {
  for (std::uint64_t& bound : bounds) {
    bound *= sizeof(T);
  }
  world.all_gather(std::as_writable_bytes(values), bounds);
}

/// Sends this rank's `count` items, `item_at(0)` and so on, to all the others, and passes theirs to
/// `receive` in spans. It works in rounds, so it holds about a mebibyte however many there are.
template <class T, class ItemAt, class Receive>
void exchange(World& world, std::uint64_t count, const ItemAt& item_at, const Receive& receive) {
  if (world.size() == 1) return;
  std::vector<std::uint64_t> counts(world.size());
  counts[world.rank()] = count;
  world.all_reduce(counts, Reduction::sum);

  const std::uint64_t per_round = divide_up(mebibyte / sizeof(T), world.size());
  const std::uint64_t most = std::ranges::max(counts);
  std::vector<T> items;
  for (std::uint64_t sent = 0; sent < most; sent += per_round) {
    std::vector<std::uint64_t> bounds{0};
    for (const std::uint64_t theirs : counts) {
      bounds.push_back(bounds.back() + std::min(per_round, theirs - std::min(theirs, sent)));
    }
    items.resize(bounds.back());
    const std::uint64_t begin = bounds[world.rank()];
    const std::uint64_t end = bounds[world.rank() + 1];
    for (std::uint64_t at = begin; at < end; ++at) {
      items[at] = item_at(sent + at - begin);
    }
    all_gather(world, std::span(items), std::move(bounds));
    receive(std::span<const T>(items).first(begin));
    receive(std::span<const T>(items).subspan(end));
  }
}

}  // namespace oarlock::ranks
