// Work at each vertex of a frontier. All of these are collective.
#pragma once

#include <functional>
#include <span>
#include <type_traits>

#include "oarlock/detail/graph/engine.hpp"
#include "oarlock/graph/frontier.hpp"
#include "oarlock/parallel.hpp"

namespace oarlock {

/// Calls `body(Vertex)` for each.
template <class Body>
void vertex_map(const Frontier& vertices, const Body& body) {
  detail::for_each_member(detail::team_of(vertices.engine()), detail::members_of(vertices),
                          [body](unsigned, std::uint64_t vertex) { body(Vertex(vertex)); });
}

/// Combines `value_of(Vertex)` over all of them. Every rank gets the same result. Truth values are
/// counted as 64-bit integers, and floats are added as doubles.
template <class ValueOf, class Combine = Sum>
auto vertex_reduce(const Frontier& vertices, const ValueOf& value_of, const Combine& combine = {}) {
  using Value = std::remove_cvref_t<std::invoke_result_t<const ValueOf&, Vertex>>;
  constexpr bool adds_floats = std::is_same_v<Value, float> && std::is_same_v<Combine, Sum>;
  using T = std::conditional_t<std::is_same_v<Value, bool>, std::uint64_t,
                               std::conditional_t<adds_floats, double, Value>>;
  const detail::Members members = detail::members_of(vertices);
  const auto add = [&](Chunk chunk, T& partial) {
    T total = partial;
    members.for_each(chunk, [&](std::uint64_t vertex) {
      total = combine(total, static_cast<T>(value_of(Vertex(vertex))));
    });
    partial = total;
  };
  const T identity = combine.template identity<T>();
  const T own = parallel_reduce(detail::team_of(vertices.engine()), members.places, identity, add,
                                combine, {.grain = members.grain(), .name = "vertex reduce"});
  World& world = detail::world_of(vertices.engine());
  if (world.size() == 1) return own;
  if constexpr (std::is_same_v<Combine, Sum> && detail::Number<T>) return world.all_reduce(own);
  T total = identity;
  for (const T& part : world.all_gather(own)) {
    total = combine(total, part);
  }
  return total;
}

/// Those for which `holds(Vertex)`.
template <class Holds>
[[nodiscard]] Frontier vertex_filter(const Frontier& vertices, const Holds& holds) {
  detail::SubsetHandle kept = detail::new_subset(vertices.engine());
  detail::for_each_member(detail::team_of(vertices.engine()), detail::members_of(vertices),
                          [holds, &subset = *kept](unsigned worker, std::uint64_t vertex) {
                            if (holds(Vertex(vertex))) subset.append(worker, vertex);
                          });
  return detail::to_frontier(vertices.engine(), std::move(kept));
}

/// Calls `body` with each vertex and the whole list of its neighbours in `direction`, which is
/// valid during the call. The lists ascend as Vertex does, so that two can be intersected. They may
/// hold other ranks' vertices, which index no array.
void neighbour_map(const Frontier& vertices, Direction direction,
                   const std::function<void(Vertex, std::span<const Vertex>)>& body);

}  // namespace oarlock
