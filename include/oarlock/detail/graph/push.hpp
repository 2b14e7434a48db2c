// Pushes values along a frontier's arcs, and combines them at the targets with atomic operations.
//
// A value for another rank's vertex is combined in that vertex's mirror, so that each rank sends an
// owner at most one for it in a step.
#pragma once

#include <atomic>
#include <cstring>

#include "oarlock/graph/vertex_array.hpp"

namespace oarlock::detail {

template <class Cross>
inline constexpr bool weighs = !std::is_same_v<Cross, Unweighted>;

/// What arrives of `value` over the block's arc.
template <class W, class T, class Cross>
T cross_arc(const Cross& cross, const T& value, const ArcBlock& block, std::size_t arc) {
  if constexpr (weighs<Cross>) {
    return static_cast<T>(cross(value, block.weight<W>(arc)));
  } else {
    return value;
  }
}

template <class T>
std::uint64_t bits_of(const T& value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  return bits;
}

/// Whether combining `value` would change `held`.
template <class T, class Combine>
bool changes(const Combine& combine, const T& held, const T& value) {
  if constexpr (std::is_same_v<Combine, Min>) {
    return value < held;
  } else {
    return bits_of<T>(combine(held, value)) != bits_of(held);
  }
}

template <class T, class Combine>
void fill_mirrors(const VertexArray<T>& array, const Combine& combine) {
  const T identity = combine.template identity<T>();
  if (std::exchange(array.mirrors().filled_with, bits_of(identity)) == bits_of(identity)) return;
  const Range own = own_of(array.engine());
  std::fill(array.data(), array.data() + own.first, identity);
  std::fill(array.data() + own.last, array.data() + vertices_of(array.engine()), identity);
}

/// Gives `visit` the queued vertices in `block`, in rounds until it queues no more.
template <class Visit>
void drain_queue(PushTargets::BucketWorker& worker, const ArcBlock& block, const Visit& visit) {
  while (worker.queued > 0) {
    decltype(worker.queue) round;
    ArcBlock fused = block;
    fused.vertices = {round.data(), std::exchange(worker.queued, 0)};
    std::copy_n(worker.queue.data(), fused.vertices.size(), round.data());
    worker.fused += fused.vertices.size();
    visit(fused);
  }
}

template <class T, class Combine, class Cross>
void push(const Frontier& frontier, const T* from, VertexArray<T>& array, const Combine& combine,
          const Edges<Cross>& edges, const PushTargets& targets) {
  graph::Engine& engine = frontier.engine();
  const bool is_alone = world_of(engine).size() == 1;
  if (!is_alone) fill_mirrors(array, combine);
  T* const into = array.data();
  const T identity = combine.template identity<T>();
  const Range own = own_of(engine);
  const Bits avoided = edges.avoided != nullptr ? edges.avoided->bits() : Bits();

  double fused_below = targets.fused_below;

  // Out of line, so that the loop over arcs keeps its registers. It changes a value and then tests
  // the mark, while a worker that fuses clears the mark and then reads the value. All four are
  // sequentially consistent, so that one of the two sees the other's change.
  const auto deliver = [&](unsigned worker, std::uint64_t vertex,
                           T value) __attribute__((noinline)) {
    if (avoided.words != nullptr && avoided.test(vertex)) return;
    const std::atomic_ref place(into[vertex]);
    for (T held = place.load(std::memory_order_relaxed); changes(combine, held, value);) {
      if (!place.compare_exchange_weak(held, combine(held, value))) continue;
      PushTargets::BucketWorker* const fusing =
          targets.workers != nullptr ? targets.workers + worker : nullptr;
      if (fusing != nullptr && bits_of(held) == bits_of(identity)) ++fusing->reached;
      if (!targets.marks.claim<std::memory_order_seq_cst>(vertex)) return;
      if (!own.contains(vertex)) return targets.foreign.append(worker, vertex);
      if constexpr (std::is_same_v<T, double>) {
        if (fusing != nullptr && value < fused_below && fusing->may_fuse()) {
          fusing->queue[fusing->queued++] = vertex;
          return;
        }
      }
      targets.own.append(worker, vertex);
      return;
    }
  };
  arc_types(engine, edges.weights).template dispatch<weighs<Cross>>([&]<class V, class W>() {
    const auto visit = [&](unsigned worker, const ArcBlock& block) {
      // In a short list these are the values that lie farthest from the vertex's own.
      const auto prepare = [block, from,
                            into](std::uint64_t vertex) __attribute__((always_inline)) {
        __builtin_prefetch(from + vertex);
        if (const std::span<const V> ends = block.targets_of<V>(vertex); !ends.empty()) {
          __builtin_prefetch(into + ends.front());
          __builtin_prefetch(into + ends.back());
        }
      };
      const auto send = [&, block, worker, into](std::uint64_t vertex,
                                                 const T sent) __attribute__((always_inline)) {
        const V* const ends = static_cast<const V*>(block.targets);
        const std::size_t last = block.end_of(vertex);
        for (std::size_t arc = block.begin_of(vertex); arc < last; ++arc) {
          const T value = cross_arc<W>(edges.cross, sent, block, arc);
          if (changes(combine, load_relaxed(into[ends[arc]]), value)) [[unlikely]]
            deliver(worker, ends[arc], value);
        }
      };
      block.for_each_vertex<V, W>(
          [send, from](std::uint64_t vertex) { send(vertex, load_relaxed(from[vertex])); },
          prepare);
      if constexpr (std::is_same_v<T, double>) {
        if (targets.workers == nullptr) return;
        drain_queue(targets.workers[worker], block, [&](const ArcBlock& fused) {
          fused.for_each_vertex<V, W>(
              [send, into, marks = targets.marks](std::uint64_t vertex) {
                marks.clear<std::memory_order_seq_cst>(vertex);
                send(vertex, std::atomic_ref(into[vertex]).load());
              },
              prepare);
        });
      }
    };
    visit_departures(frontier, {edges.direction, edges.weights}, std::cref(visit));
  });
  if (is_alone) return;

  fused_below = -HUGE_VAL;
  const auto take = [&](std::uint64_t vertex) {
    return bits_of(targets.workers != nullptr ? into[vertex]
                                              : std::exchange(into[vertex], identity));
  };
  const auto give = [&](unsigned worker, std::uint64_t vertex, std::uint64_t bits) {
    T value = identity;
    std::memcpy(static_cast<void*>(&value), &bits, sizeof(T));
    deliver(worker, vertex, value);
  };
  send_to_owners(engine, targets, std::cref(take), std::cref(give));
}

}  // namespace oarlock::detail
