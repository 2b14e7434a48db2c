// Pushes values along a frontier's arcs, and combines them at the targets with atomic operations.
//
// A value for another rank's vertex is combined in that vertex's mirror, which is sent at the end
// of the step. Without a mirror it is sent at once. So is a key of buckets that is lower than its
// mirror: keys only fall, so the mirror then keeps it, and holds back all that are no lower. That
// needs an owner who avoids no vertex.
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

/// For a push without mirrors, which has no use for the identity.
template <class Update>
struct AsCombiner : Update {
  template <class T>
  static T identity() {
    return T{};
  }
};

/// Whether combining `value` would change `held`.
template <class T, class Combine>
bool changes(const Combine& combine, const T& held, const T& value) {
  if constexpr (std::is_same_v<Combine, Min>) {
    return value < held;
  } else {
    return bits_of<T>(combine(held, value)) != bits_of(held);
  }
}

/// Returns the value that it has replaced, if it has changed any.
template <class T, class Combine>
std::optional<T> combine_into(T& target, const T& value, const Combine& combine) {
  const std::atomic_ref place(target);
  for (T held = place.load(std::memory_order_relaxed); changes(combine, held, value);) {
    if (place.compare_exchange_weak(held, combine(held, value))) return held;
  }
  return std::nullopt;
}

template <class T>
HeldVertices hold_mirrors(const VertexArray<T>& array, const T& identity, bool keeps_sent = false) {
  return hold_mirrors(array.engine(), array.memory(), std::as_bytes(std::span(&identity, 1)),
                      keeps_sent);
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

/// Lists one of the rank's vertices, whose value has changed. A worker changes a value and then
/// tests the mark, while one that fuses clears the mark and then reads the value. All four are
/// sequentially consistent, so that one of the two sees the other's change.
inline void list_target(const PushTargets& targets, unsigned worker, std::uint64_t vertex,
                        bool is_new, bool may_fuse) {
  PushTargets::BucketWorker* const fusing =
      targets.workers != nullptr ? targets.workers + worker : nullptr;
  if (fusing != nullptr && is_new) ++fusing->reached;
  if (!targets.marks.claim<std::memory_order_seq_cst>(vertex)) return;
  if (fusing != nullptr && may_fuse && fusing->may_fuse()) {
    fusing->queue[fusing->queued++] = vertex;
  } else {
    targets.changed.append(worker, vertex);
  }
}

/// Collective. Returns how many vertices all ranks have in `targets.changed`.
template <class T, class Combine, class Cross>
std::uint64_t push(const Frontier& frontier, const T* from, VertexArray<T>& array,
                   const Combine& combine, const Edges<Cross>& edges, const PushTargets& targets) {
  graph::Engine& engine = frontier.engine();
  T* const into = array.data();
  const T identity = combine.template identity<T>();
  const bool keeps_sent = targets.workers != nullptr && edges.avoided == nullptr;
  const HeldVertices held = targets.uses_mirrors || world_of(engine).size() == 1
                                ? hold_mirrors(array, identity, keeps_sent)
                                : HeldVertices{0, &own_of(engine)};
  const bool holds_all = held.mirrored == array.values().size();
  const Bits avoided = edges.avoided != nullptr ? edges.avoided->bits() : Bits();

  const auto deliver = [&](unsigned worker, std::uint64_t vertex, T value, bool may_fuse = false) {
    if (avoided.words != nullptr && avoided.test(vertex)) return;
    if (targets.receivers.words != nullptr && !targets.receivers.test(vertex)) return;
    if (const std::optional<T> old = combine_into(into[vertex], value, combine))
      list_target(targets, worker, vertex, bits_of(*old) == bits_of(identity), may_fuse);
  };
  Messages<T> messages(engine, deliver);
  // Out of line, so that the loop over arcs keeps its registers.
  const auto change = [&](unsigned worker, std::uint64_t to, T value) __attribute__((noinline)) {
    if (held.own->contains(to)) {
      if constexpr (std::is_same_v<T, double>) {
        return deliver(worker, to, value, value < targets.fused_below);
      } else {
        return deliver(worker, to, value);
      }
    }
    const std::optional<T> old = combine_into(into[to], value, combine);
    if (old && keeps_sent) return messages.post(worker, to, value);
    if (old && bits_of(*old) == bits_of(identity)) messages.note_change(worker, to);
  };
  arc_types(engine, edges.weights).template dispatch<weighs<Cross>>([&]<class V, class W>() {
    const auto send_with_messages = [&, into, held](unsigned worker, const ArcBlock& block,
                                                    std::uint64_t at, const T sent) {
      const V* const ends = static_cast<const V*>(block.targets);
      for (const std::size_t arc : Range(block.begin_of(at), block.end_of(at))) {
        const T value = cross_arc<W>(edges.cross, sent, block, arc);
        if (!held.contains(ends[arc])) {
          messages.post(worker, ends[arc], value);
        } else if (changes(combine, load_relaxed(into[ends[arc]]), value)) {
          change(worker, ends[arc], value);
        }
      }
    };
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
      const auto send = [&, block, worker, into, holds_all](
                            std::uint64_t at, const T sent) __attribute__((always_inline)) {
        if (!holds_all) return send_with_messages(worker, block, at, sent);
        const V* const ends = static_cast<const V*>(block.targets);
        const std::size_t last = block.end_of(at);
        for (std::size_t arc = block.begin_of(at); arc < last; ++arc) {
          const T value = cross_arc<W>(edges.cross, sent, block, arc);
          if (changes(combine, load_relaxed(into[ends[arc]]), value)) [[unlikely]]
            change(worker, ends[arc], value);
        }
      };
      block.for_each_vertex<V, W>(
          [send, from](std::uint64_t vertex) { send(vertex, load_relaxed(from[vertex])); },
          prepare);
      messages.poll(worker);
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
  const auto empty_mirrors = [&](unsigned worker, Range mirrors) {
    for (const std::uint64_t vertex : mirrors) {
      if (bits_of(load_relaxed(into[vertex])) == bits_of(identity)) continue;
      messages.post(worker, vertex, std::atomic_ref(into[vertex]).exchange(identity));
    }
  };
  if (!keeps_sent) messages.visit_changes(held.mirrored, std::cref(empty_mirrors));
  return messages.finish([&] { return targets.changed.count(); });
}

}  // namespace oarlock::detail
