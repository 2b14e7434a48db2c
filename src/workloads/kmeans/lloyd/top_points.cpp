// A bounded heap, which ranks merge along a binomial tree.
#include "kmeans/lloyd/top_points.hpp"

#include <algorithm>

#include "base/text/units.hpp"

namespace oarlock::kmeans {
namespace {

bool outranks(const TopPoints::Entry& one, const TopPoints::Entry& other) {
  return one.priority > other.priority || (one.priority == other.priority && one.row < other.row);
}

}  // namespace

TopPoints::TopPoints(std::size_t capacity, std::size_t columns)
    : capacity_(capacity), columns_(columns), values_(capacity * columns) {
  entries_.reserve(capacity);
}

void TopPoints::offer(Entry entry, const PointRows& rows, std::size_t index) {
  entry.place = static_cast<std::uint32_t>(entries_.size());
  if (is_full()) {
    if (!outranks(entry, entries_.front())) return;
    std::ranges::pop_heap(entries_, outranks);
    entry.place = entries_.back().place;
    entries_.pop_back();
  }
  rows.copy_row(index, values_.span().subspan(entry.place * columns_, columns_));
  entries_.push_back(entry);
  std::ranges::push_heap(entries_, outranks);
}

/// In pieces, so that the receiver needs no second pool. An empty one ends them.
void TopPoints::send(World& world, unsigned to) const {
  const std::size_t step = divide_up(128 * kibibyte, columns_ * sizeof(double) + sizeof(Entry));
  for (std::size_t first = 0; first < entries_.size(); first += step) {
    const std::size_t count = std::min(step, entries_.size() - first);
    world.send(entries().subspan(first, count), to);
    world.send(values_.span().subspan(first * columns_, count * columns_), to);
  }
  world.send(std::span<const Entry>(), to);
}

void TopPoints::receive(World& world, unsigned from) {
  std::vector<Entry> entries;
  std::vector<double> values;
  for (world.receive(entries, from); !entries.empty(); world.receive(entries, from)) {
    world.receive(values, from);
    for (std::size_t at = 0; at < entries.size(); ++at) {
      offer(entries[at], {values.data(), entries.size(), columns_}, at);
    }
  }
}

/// Follows each cycle of the permutation, so that the values move in place.
void TopPoints::put_in_order() {
  std::ranges::sort(entries_, outranks);
  for (std::uint32_t start = 0; start < entries_.size(); ++start) {
    for (std::uint32_t at = start;;) {
      const std::uint32_t from = std::exchange(entries_[at].place, at);
      if (from == start || from == at) break;
      std::swap_ranges(&values_[at * columns_], &values_[at * columns_] + columns_,
                       &values_[from * columns_]);
      at = from;
    }
  }
}

void TopPoints::finish(World& world, bool for_all) {
  unsigned step = 1;
  for (; step < world.size() && (world.rank() & step) == 0; step *= 2) {
    if (world.rank() + step < world.size()) receive(world, world.rank() + step);
  }
  put_in_order();
  if (world.rank() != 0) send(world, world.rank() - step);
  if (!for_all) return;
  world.broadcast(entries_);
  world.broadcast(values_.span().first(entries_.size() * columns_));
}

}  // namespace oarlock::kmeans
