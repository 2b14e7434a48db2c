// Pulls values along the arcs that arrive at each vertex, which takes no atomic operations.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "oarlock/detail/graph/push.hpp"

namespace oarlock::detail {

/// From the `senders`, or without words from all vertices. `from` has the mirrors of its sources,
/// and may be `into`.
template <class T, class Combine, class Cross>
void pull(graph::Engine& engine, Bits senders, const T* from, T* into, const Combine& combine,
          const Edges<Cross>& edges, VertexSubset& changed) {
  const Bits marks = changed.fill_bitmap();
  arc_types(engine, edges.weights).template dispatch<weighs<Cross>>([&]<class V, class W>() {
    const auto visit = [&](unsigned, const ArcBlock& block) {
      block.for_each_vertex<V, W>([&, block, from, senders](std::uint64_t vertex) {
        const V* const ends = static_cast<const V*>(block.targets);
        T total = into[vertex];
        const std::size_t last = block.end_of(vertex);
        for (std::size_t arc = block.begin_of(vertex); arc < last; ++arc) {
          if (senders.words != nullptr && !senders.test(ends[arc])) continue;
          total =
              combine(total, cross_arc<W>(edges.cross, load_relaxed(from[ends[arc]]), block, arc));
        }
        if (bits_of(total) == bits_of(into[vertex])) return;
        store_relaxed(into[vertex], total);
        marks.words[vertex / 64] |= Bits::bit_of(vertex);
      });
    };
    visit_arrivals(engine, {edges.direction, edges.weights}, edges.avoided, std::cref(visit));
  });
}

/// The same to the `receivers` alone, none of which sends.
template <class T, class Combine, class Cross>
void pull_to(const Frontier& receivers, Bits senders, T* values, const Combine& combine,
             const Edges<Cross>& edges) {
  const auto with_types = [&]<class V, class W>() {
    const auto visit = [&](unsigned, const ArcBlock& block) {
      block.for_each_vertex<V, W>([&, block, values, senders](std::uint64_t vertex) {
        const V* const ends = static_cast<const V*>(block.targets);
        const T identity = combine.template identity<T>();
        T total = values[vertex];
        const std::size_t last = block.end_of(vertex);
        // Which vertices send cannot be predicted, so the others' arcs are noted and overwritten.
        std::array<std::size_t, 64> arcs;
        for (std::size_t arc = block.begin_of(vertex); arc < last;) {
          std::size_t count = 0;
          for (const std::size_t end = std::min(last, arc + arcs.size()); arc < end; ++arc) {
            arcs[count] = arc;
            count += senders.test(ends[arc]) ? 1 : 0;
          }
          T part = identity;
          for (const std::size_t sent : std::span(arcs).first(count)) {
            part = combine(part, cross_arc<W>(edges.cross, values[ends[sent]], block, sent));
          }
          total = combine(total, part);
        }
        values[vertex] = total;
      });
    };
    visit_arrivals(receivers, {edges.direction, edges.weights}, std::cref(visit));
  };
  arc_types(receivers.engine(), edges.weights).template dispatch<weighs<Cross>>(with_types);
}

/// Stores in `totals` what arrives at each vertex of `run` whose arcs end in the block, and returns
/// how many do. `carry` is the total so far of a vertex whose arcs cross blocks.
template <class Total, class T, class Term, class Combine>
std::size_t combine_run(const ArcBlock& block, Range run, const Term& term, const Combine& combine,
                        Total& carry, T* totals) {
  for (const std::uint64_t vertex : run) {
    Total total = std::exchange(carry, combine.template identity<Total>());
    const std::size_t last = block.end_of(vertex);
    for (std::size_t arc = block.begin_of(vertex); arc < last; ++arc) {
      total = combine(total, static_cast<Total>(term(arc)));
    }
    if (block.goes_on(vertex)) {
      carry = total;
      return vertex - run.first;
    }
    totals[vertex - run.first] = static_cast<T>(total);
  }
  return run.size();
}

/// Whether the processor can foresee where the run's lists end, or they are too long for it to
/// matter.
inline bool has_easy_lists(const ArcBlock& block, Range run) {
  constexpr std::size_t long_list = 16;
  const std::size_t arcs = block.end_of(run.last - 1) - block.begin_of(run.first);
  if (arcs >= long_list * run.size() || run.size() < 2 * long_list) return true;
  const std::uint64_t* const middle = &block.offsets[run.first + run.size() / 2 - long_list / 2];
  unsigned changes = 0;
  for (std::size_t at = 0; at < long_list; ++at) {
    changes += middle[at + 2] - middle[at + 1] != middle[at + 1] - middle[at] ? 1 : 0;
  }
  return changes <= 2;
}

/// The same as combine_run(), for a sum of real numbers. Four terms at a time are added in their
/// own precision, which takes few enough instructions to keep many loads in flight.
template <class V, class T, class Term>
std::size_t sum_lists(const ArcBlock block, Range run, const Term term, double& carry, T* sums) {
  const V* const sources = static_cast<const V*>(block.targets);
  const std::uint64_t* const ends = &block.offsets[run.first] + 1;
  const std::size_t vertices = run.size();
  std::size_t arc = block.begin_of(run.first);
  double total = std::exchange(carry, 0);
  for (std::size_t done = 0; done < vertices; ++done, total = 0) {
    const std::size_t end = std::min(ends[done], block.last_arc) - block.first_arc;
    for (; arc + 4 <= end; arc += 4) {
      // The arcs pass by once, and should not push the values out of the processor's caches.
      __builtin_prefetch(reinterpret_cast<const char*>(sources + arc) + 2048, 0, 0);
      total += term(arc) + term(arc + 1) + term(arc + 2) + term(arc + 3);
    }
    for (; arc < end; ++arc) {
      total += term(arc);
    }
    sums[done] = static_cast<T>(total);
    if (ends[done] > block.last_arc) {
      carry = total;
      return done;
    }
  }
  return vertices;
}

/// The same for short lists of uneven lengths, or nothing if it would not be accurate.
///
/// A loop per vertex would mispredict its end each time, and drain the loads in flight. So a tile
/// of arcs is summed straight through, and each vertex takes a difference of running totals. That
/// loses the digits by which the total exceeds the difference.
template <class V, class T, class Term>
std::optional<std::size_t> sum_tiles(const ArcBlock& block, Range run, const Term& term,
                                     const T* from, double& carry, T* sums) {
  constexpr std::size_t tile = 512;
  constexpr std::size_t ahead = 128;
  constexpr double most_excess = 0x1p20;
  const V* const sources = static_cast<const V*>(block.targets);
  std::array<double, tile + 1> totals;
  totals[0] = 0;
  const std::uint64_t* const starts = &block.offsets[run.first];
  const std::size_t vertices = run.size();
  const std::size_t last_arc = block.end_of(run.last - 1);
  std::size_t first = block.begin_of(run.first);
  std::size_t done = 0;
  double before = -carry;
  do {
    const std::size_t length = std::min(tile, last_arc - first);
    double total = 0;
    std::size_t at = 0;
    // In pairs, which halves the chain of additions that wait for each other.
    const auto add_pair = [&] {
      const double one = term(first + at);
      totals[at + 1] = total + one;
      totals[at + 2] = total += one + term(first + at + 1);
    };
    // In a mesh, sources lie near their vertex and in the processor's cache, so fetching is waste.
    if (last_arc - first >= tile + ahead &&
        sources[first] - (run.first + done) + 0x8000 > 0x10000) {
#pragma GCC unroll 4
      for (; at < tile; at += 2) {
        __builtin_prefetch(&from[sources[first + at + ahead]]);
        __builtin_prefetch(&from[sources[first + at + ahead + 1]]);
        add_pair();
      }
    }
#pragma GCC unroll 4
    for (; at + 1 < length; at += 2) {
      add_pair();
    }
    if (at < length) totals[length] = total += term(first + at);
    if (!std::isfinite(total)) return std::nullopt;

    const std::uint64_t tile_start = block.first_arc + first;
    for (; done < vertices && starts[done + 1] - tile_start <= length; ++done) {
      const double after = totals[starts[done + 1] - tile_start];
      const double sum = after - before;
      // Without a branch for the lists that are empty, which would be hard to predict.
      const bool is_swamped = std::abs(sum) * most_excess < std::abs(after);
      if (is_swamped & (starts[done] != starts[done + 1])) return std::nullopt;
      sums[done] = static_cast<T>(sum);
      before = after;
    }
    const bool is_open = done < vertices && starts[done] < tile_start + length;
    if (is_open && std::abs(total - before) * most_excess < std::abs(total)) return std::nullopt;
    before -= total;
    first += length;
  } while (first < last_arc);
  carry = -before;
  return done;
}

template <class T, class Combine>
inline constexpr bool sums_reals =
    std::is_same_v<Combine, Sum> && std::is_floating_point_v<T> && sizeof(T) <= sizeof(double);

template <class T, class Combine>
using TotalOf = std::conditional_t<sums_reals<T, Combine>, double, T>;

/// A run's vertices are applied while their totals are still in the processor's cache.
template <class T, class Combine, class Cross, class Apply>
std::uint64_t gather_and_apply(graph::Engine& engine, const T* from, const Combine& combine,
                               const Edges<Cross>& edges, const Apply& apply) {
  using Total = TotalOf<T, Combine>;
  using Applied = std::invoke_result_t<const Apply&, Vertex, T>;
  static_assert(std::is_void_v<Applied> || std::is_same_v<Applied, bool>,
                "apply returns nothing or a bool");
  struct alignas(64) Worker {
    Total carry;
    std::unique_ptr<T[]> totals;
    std::uint64_t count = 0;
    bool has_lost_digits = false;
  };
  std::vector<Worker> workers(team_of(engine).size());
  for (Worker& worker : workers) {
    worker.carry = combine.template identity<Total>();
    worker.totals = std::make_unique_for_overwrite<T[]>(most_run_vertices);
  }

  const auto apply_run = [&](std::uint64_t first, std::size_t count, T* totals) {
    for (std::size_t at = 0; edges.avoided != nullptr && at < count; ++at) {
      if (edges.avoided->contains(Vertex(first + at))) totals[at] = combine.template identity<T>();
    }
    const Apply own = apply;
    std::uint32_t true_ones = 0;
    for (std::size_t at = 0; at < count; ++at) {
      if constexpr (std::is_void_v<Applied>) {
        own(Vertex(first + at), totals[at]);
      } else {
        true_ones += own(Vertex(first + at), totals[at]) ? 1 : 0;
      }
    }
    return true_ones;
  };
  arc_types(engine, edges.weights).template dispatch<weighs<Cross>>([&]<class V, class W>() {
    const auto visit = [&](unsigned number, const ArcBlock& block, Range run) {
      Worker& worker = workers[number];
      T* const totals = worker.totals.get();
      const auto term = [block, from, cross = edges.cross](std::size_t arc) {
        return cross_arc<W>(cross, from[static_cast<const V*>(block.targets)[arc]], block, arc);
      };
      std::optional<std::size_t> ended;
      if constexpr (sums_reals<T, Combine>) {
        if (!worker.has_lost_digits && !has_easy_lists(block, run)) {
          ended = sum_tiles<V>(block, run, term, from, worker.carry, totals);
          worker.has_lost_digits = !ended;
        }
        if (!ended) ended = sum_lists<V>(block, run, term, worker.carry, totals);
      } else {
        ended = combine_run(block, run, term, combine, worker.carry, totals);
      }
      worker.count += apply_run(run.first, *ended, totals);
    };
    visit_runs(engine, {edges.direction, edges.weights}, std::cref(visit));
  });
  if constexpr (std::is_void_v<Applied>) return 0;
  std::uint64_t count = 0;
  for (const Worker& worker : workers) {
    count += worker.count;
  }
  return world_of(engine).all_reduce(count);
}

}  // namespace oarlock::detail
