// Keeps the points of highest priority. Which those are does not depend on the order of the offers.
#pragma once

#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "kmeans/search/nearest.hpp"
#include "oarlock/world.hpp"

namespace oarlock::kmeans {

class TopPoints {
 public:
  struct Entry {
    double priority = 0;
    /// From the nearest centre, which is `label`.
    double distance = 0;
    std::uint64_t row = 0;
    Label label = 0;
    /// Of its values in the pool.
    std::uint32_t place = 0;
  };

  TopPoints(std::size_t capacity, std::size_t columns);

  /// No lower priority can enter.
  double floor() const { return is_full() ? entries_.front().priority : 0; }
  bool is_full() const { return entries_.size() == capacity_; }

  /// The point is row `index` of `rows`. Among equals, the lower Entry::row wins.
  void offer(Entry entry, const PointRows& rows, std::size_t index);

  /// Collective: rank 0's pool, or with `for_all` every rank's, becomes that of all their offers.
  /// Then the entries are in falling order, and the values in the same. No offer may follow.
  void finish(World& world, bool for_all);

  std::span<const Entry> entries() const { return entries_; }
  PointRows values() const { return {values_.data(), entries_.size(), columns_}; }
  std::span<const double> values_of(std::size_t place) const {
    return values_.span().subspan(place * columns_, columns_);
  }

 private:
  void send(World& world, unsigned to) const;
  void receive(World& world, unsigned from);
  void put_in_order();

  std::size_t capacity_;
  std::size_t columns_;
  /// A heap with the weakest on top.
  std::vector<Entry> entries_;
  Buffer<double> values_;
};

}  // namespace oarlock::kmeans
