// A gather() on ranks that have no room to mirror its sources: all vertices push their values, and
// the targets' owners keep the totals.
#pragma once

#include <mutex>

#include "oarlock/detail/graph/pull.hpp"
#include "oarlock/graph/vertex_map.hpp"

namespace oarlock::detail {

template <class T, class Combine, class Cross, class Apply>
std::uint64_t scatter_and_apply(const VertexArray<T>& from, const Combine& combine,
                                const Edges<Cross>& edges, const Apply& apply) {
  using Total = TotalOf<T, Combine>;
  graph::Engine& engine = from.engine();
  Graph graph(engine);
  const Total identity = combine.template identity<Total>();
  VertexArray<Total> array(graph, identity);
  const HeldVertices held = hold_mirrors(array, identity);

  std::vector<std::mutex> locks(256);
  const auto add = [&, totals = array.data(), is_shared = team_of(engine).size() > 1](
                       unsigned, std::uint64_t vertex, const T& value) {
    const auto term = static_cast<Total>(value);
    if (!is_shared) {
      totals[vertex] = combine(totals[vertex], term);
    } else if constexpr (std::is_arithmetic_v<Total> && sizeof(Total) <= 8) {
      combine_into(totals[vertex], term, combine);
    } else {
      const std::scoped_lock lock(locks[vertex % locks.size()]);
      totals[vertex] = combine(totals[vertex], term);
    }
  };
  Messages<T> messages(engine, add);
  arc_types(engine, edges.weights).template dispatch<weighs<Cross>>([&]<class V, class W>() {
    const auto visit = [&](unsigned worker, const ArcBlock& block) {
      const V* const ends = static_cast<const V*>(block.targets);
      for (const std::uint64_t vertex : block.vertices) {
        const T sent = from[Vertex(vertex)];
        for (const std::size_t arc : Range(block.begin_of(vertex), block.end_of(vertex))) {
          const T value = cross_arc<W>(edges.cross, sent, block, arc);
          if (held.contains(ends[arc])) {
            add(worker, ends[arc], value);
          } else {
            messages.post(worker, ends[arc], value);
          }
        }
      }
      messages.poll(worker);
    };
    visit_departures(graph.all(), {edges.direction, edges.weights}, std::cref(visit));
  });
  messages.visit_mirrors(held.mirrored, [&](unsigned worker, Range mirrors) {
    for (const std::uint64_t vertex : mirrors) {
      const Total& total = array[Vertex(vertex)];
      if (!std::ranges::equal(std::as_bytes(std::span(&total, 1)),
                              std::as_bytes(std::span(&identity, 1))))
        messages.post(worker, vertex, static_cast<T>(total));
    }
  });
  messages.finish();

  const auto apply_total = [&](Vertex vertex) {
    const bool is_avoided = edges.avoided != nullptr && edges.avoided->contains(vertex);
    return apply(vertex, static_cast<T>(is_avoided ? identity : array[vertex]));
  };
  if constexpr (std::is_void_v<std::invoke_result_t<const Apply&, Vertex, T>>) {
    vertex_map(graph.all(), apply_total);
    return 0;
  } else {
    return vertex_reduce(graph.all(), apply_total);
  }
}

}  // namespace oarlock::detail
