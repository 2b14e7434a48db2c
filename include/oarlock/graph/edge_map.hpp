// Work along edges. All of these are collective. `cross` and `combine` must have no side effects,
// since the engine may call them for an edge more than once, and on any rank.
#pragma once

#include "oarlock/detail/graph/pull.hpp"
#include "oarlock/detail/graph/push.hpp"
#include "oarlock/detail/graph/scatter.hpp"
#include "oarlock/graph/buckets.hpp"
#include "oarlock/graph/vertex_array.hpp"

namespace oarlock {

/// One step of a search. Returns the neighbours of `frontier` that are not in `visited`, and adds
/// them to it.
[[nodiscard]] Frontier edge_map(const Frontier& frontier, VertexSet& visited,
                                Direction direction = Direction::out);

/// For each edge from a vertex u of `frontier` to a vertex v, combines `from[u]` into `into[v]`.
/// Returns the vertices whose value changed, and perhaps some whose changes cancel out. `T` has 1,
/// 2, 4 or 8 bytes.
///
/// With Min or Max the two arrays may be one. A vertex then sends its old value or its new one.
template <class T, class Combine, class Cross = Unweighted>
Frontier edge_map(const Frontier& frontier, const VertexArray<T>& from, VertexArray<T>& into,
                  const Combine& combine, const Edges<Cross>& edges = {}) {
  static_assert(std::atomic_ref<T>::is_always_lock_free && sizeof(T) <= 8,
                "edge_map combines values of 1, 2, 4 or 8 bytes; gather takes any");
  graph::Engine& engine = frontier.engine();
  detail::SubsetHandle changed = detail::new_subset(engine);
  const detail::Route route{edges.direction, edges.weights};
  if (detail::should_pull(frontier, route)) {
    const std::optional<detail::Bits> senders = detail::share_members(frontier);
    if (senders && detail::share_values(engine, from.memory(), route)) {
      detail::pull(engine, *senders, from.data(), into.data(), combine, edges, *changed);
      return detail::to_frontier(engine, std::move(changed));
    }
  }
  const std::uint64_t size = detail::push(frontier, from.data(), into, combine, edges,
                                          {.marks = changed->mark_members(), .changed = *changed});
  return detail::to_frontier(engine, std::move(changed), size);
}

/// For each edge from a vertex u of `senders` to a vertex v of `receivers`, combines `values[u]`
/// into `values[v]`. The two have no vertex in common, and `edges` avoids none.
template <class T, class Combine, class Cross = Unweighted>
void edge_map(const Frontier& senders, const Frontier& receivers, VertexArray<T>& values,
              const Combine& combine, const Edges<Cross>& edges = {}) {
  if (senders.empty() || receivers.empty()) return;
  if (senders.subset() == nullptr || receivers.subset() == nullptr)
    throw InputError("the senders and the receivers of an edge_map have vertices in common");
  graph::Engine& engine = senders.engine();
  if (detail::should_pull_to(receivers)) {
    const std::optional<detail::Bits> bits = detail::share_members(senders);
    if (bits && detail::share_values(engine, values.memory(), {edges.direction, edges.weights}))
      return detail::pull_to(receivers, *bits, values.data(), combine, edges);
  }
  const detail::SubsetHandle changed = detail::new_subset(engine);
  detail::push(senders, values.data(), values, combine, edges,
               {.marks = changed->mark_members(),
                .changed = *changed,
                .receivers = receivers.subset()->bits()});
}

/// For each edge from a vertex u of `frontier` to a vertex v, replaces `values[v]` by
/// `update(values[v], values[u])` in one atomic step, and returns the vertices that changed. Unlike
/// a combiner, `update` may refuse a value because of what v holds. The price is that ranks send a
/// message for each edge between them. A vertex sends its old value or its new one.
template <class T, class Update>
Frontier edge_update(const Frontier& frontier, VertexArray<T>& values, Direction direction,
                     const Update& update) {
  detail::SubsetHandle changed = detail::new_subset(frontier.engine());
  const std::uint64_t size = detail::push(
      frontier, values.data(), values, detail::AsCombiner<Update>{update}, along(direction),
      {.marks = changed->mark_members(), .changed = *changed, .uses_mirrors = false});
  return detail::to_frontier(frontier.engine(), std::move(changed), size);
}

/// For each edge from a vertex of `frontier` to a vertex v, takes 1 from `counts[v]` unless that is
/// at most `floor`. Returns the vertices whose count has just reached it.
[[nodiscard]] Frontier count_down(const Frontier& frontier, VertexArray<std::uint32_t>& counts,
                                  std::uint32_t floor, Direction direction = Direction::out);

/// The lowest by id of the neighbours of `vertex` in `direction` for which
/// `holds(Vertex neighbour, double weight)`. That is a callback for the neighbour.
std::optional<Vertex> find_neighbour(Graph& graph, Vertex vertex, Direction direction,
                                     Weights weights,
                                     const std::function<bool(Vertex, double)>& holds);

/// For each edge from a vertex u of `frontier` to a vertex v, lowers the key of v to that of u as
/// the edge changes it, if that is less, and then puts v into the buckets.
template <class Cross>
void edge_map(const Frontier& frontier, Buckets& buckets, const Edges<Cross>& edges) {
  // The targets depend on the form of the edges, which the mirrors may change.
  detail::hold_mirrors(buckets.keys(), Min::identity<double>(), edges.avoided == nullptr);
  detail::push(frontier, buckets.keys().data(), buckets.keys(), Min(), edges,
               detail::targets_of(buckets.state(), {edges.direction, edges.weights}));
}

/// Takes buckets and gives each to edge_map() until none is left, which never happens if a cycle
/// lowers keys. It is faster than that loop, since it may go on from a vertex at once.
template <class Cross>
void relax_all(Buckets& buckets, const Edges<Cross>& edges) {
  while (true) {
    const Frontier bucket = detail::take_to_fuse(buckets.state(), {edges.direction, edges.weights});
    if (bucket.empty()) return;
    edge_map(bucket, buckets, edges);
  }
}

/// Sends every vertex's value along all edges, and calls `apply(Vertex, T total)` once for each
/// vertex with what it has received, or the identity. `apply` must not change `from`. If it returns
/// a truth value, the result is how often that was true.
///
/// A floating-point Sum is as accurate as its type, or for doubles to about nine digits.
template <class T, class Combine, class Cross, class Apply>
std::uint64_t gather(const VertexArray<T>& from, const Combine& combine, const Edges<Cross>& edges,
                     const Apply& apply) {
  if (!detail::share_values(from.engine(), from.memory(), {edges.direction, edges.weights}))
    return detail::scatter_and_apply(from, combine, edges, apply);
  return detail::gather_and_apply(from.engine(), from.data(), combine, edges, apply);
}

}  // namespace oarlock
