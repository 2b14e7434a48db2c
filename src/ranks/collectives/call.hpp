// What a rank says of a collective call, which must equal what the others say.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "oarlock/world.hpp"

namespace oarlock::ranks {

/// Travels as its bytes, and is ordered by them, so by `kind` first.
struct CollectiveCall {
  /// The two ways to end a world come last.
  enum Kind : std::uint8_t {
    barrier,
    all_reduce,
    broadcast,
    broadcast_size,
    all_gather,
    gather,
    all_gather_rows,
    all_to_all,
    exchange,
    share,
    /// The rank's own arguments are wrong.
    refused,
    leave,
    fail,
  };

  Kind kind = barrier;
  detail::NumberType type{};
  std::uint8_t reduction = 0;
  std::uint32_t root = 0;
  std::uint64_t bytes = 0;
  /// A hash of a partition.
  std::uint64_t layout = 0;

  bool ends_world() const { return kind >= leave; }
};
static_assert(std::has_unique_object_representations_v<CollectiveCall>);

/// Negative, zero or positive.
int compare(const CollectiveCall& left, const CollectiveCall& right);

/// As in "rank 2 is in all_reduce (sum) of 5 float64".
std::string describe(const CollectiveCall& call, unsigned rank);

std::uint64_t hash_of(std::span<const std::size_t> bounds);

}  // namespace oarlock::ranks
