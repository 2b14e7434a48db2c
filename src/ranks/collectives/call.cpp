// Compares and words collective calls.
#include "ranks/collectives/call.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>

namespace oarlock::ranks {
namespace {

std::string name_of(detail::NumberType type) {
  if (type.kind == detail::NumberType::boolean) return "bool";
  constexpr std::array kinds{"uint", "int", "float"};
  return fmt::format("{}{}", kinds.at(type.kind), 8 * type.bytes);
}

std::string predicate_of(const CollectiveCall& call) {
  constexpr std::array reductions{"sum", "min", "max", "bit_or"};
  switch (call.kind) {
    case CollectiveCall::barrier:
      return "is in barrier";
    case CollectiveCall::all_reduce:
      return fmt::format("is in all_reduce ({}) of {} {}", reductions.at(call.reduction),
                         call.bytes / call.type.bytes, name_of(call.type));
    case CollectiveCall::broadcast:
      return fmt::format("is in broadcast of {} bytes from rank {}", call.bytes, call.root);
    case CollectiveCall::broadcast_size:
      return fmt::format("is in broadcast of a container of {}-byte items from rank {}", call.bytes,
                         call.root);
    case CollectiveCall::all_gather:
      return fmt::format("is in all_gather of {}-byte items", call.bytes);
    case CollectiveCall::gather:
      return fmt::format("is in gather of {}-byte items to rank {}", call.bytes, call.root);
    case CollectiveCall::all_gather_rows:
      return fmt::format("is in all_gather of {} bytes in partition {:08x}", call.bytes,
                         call.layout >> 32);
    case CollectiveCall::all_to_all:
      return fmt::format("is in all_to_all of {}-byte items", call.bytes);
    case CollectiveCall::exchange:
      return "is exchanging values";
    case CollectiveCall::share:
      return fmt::format("is in share of {} bytes", call.bytes);
    case CollectiveCall::refused:
      return "was given bad arguments";
    case CollectiveCall::leave:
      return "has left the World";
    case CollectiveCall::fail:
      break;
  }
  return "has failed with an exception";
}

}  // namespace

int compare(const CollectiveCall& left, const CollectiveCall& right) {
  return std::memcmp(&left, &right, sizeof(CollectiveCall));
}

std::string describe(const CollectiveCall& call, unsigned rank) {
  const bool has_type = call.kind != CollectiveCall::all_reduce && call.type.bytes > 0;
  return fmt::format("rank {} {}{}", rank, predicate_of(call),
                     has_type ? fmt::format(" ({})", name_of(call.type)) : "");
}

std::uint64_t hash_of(std::span<const std::size_t> bounds) {
  std::uint64_t hash = 0;
  for (const std::size_t bound : bounds) {
    hash = (hash ^ hash >> 29 ^ bound) * 0x9e3779b97f4a7c15;
  }
  return hash;
}

}  // namespace oarlock::ranks
