// A value for each vertex, on every rank.
#pragma once

#include <cstring>

#include "oarlock/graph/graph.hpp"
#include "oarlock/graph/vertex_map.hpp"

namespace oarlock {

/// For values that callbacks look up at any vertex, such as the totals of communities. Unlike a
/// VertexArray it does not shrink as ranks are added. The algorithm keeps the ranks' copies equal,
/// with broadcast_map() and replica_map(). It must not outlive its graph.
template <class T>
class ReplicatedArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  /// Every value is zero. Throws InputError if the budget has no room, and says how much it needs.
  explicit ReplicatedArray(Graph& graph)
      : memory_(detail::allocate_bytes(graph.engine(), graph.vertices() * sizeof(T))),
        values_(static_cast<T*>(memory_.get()), graph.vertices()) {}
  ReplicatedArray(ReplicatedArray&&) noexcept = default;
  ReplicatedArray& operator=(ReplicatedArray&&) noexcept = default;

  T& operator[](Vertex vertex) { return values_[static_cast<std::uint64_t>(vertex)]; }
  const T& operator[](Vertex vertex) const { return values_[static_cast<std::uint64_t>(vertex)]; }
  /// In the order of the vertices' numbers.
  std::span<T> values() { return values_; }
  std::span<const T> values() const { return values_; }

 private:
  std::shared_ptr<void> memory_;
  std::span<T> values_;
};

/// Calls `body(Vertex)` for all the graph's vertices on every rank. It may use no VertexArray.
template <class Body>
void replica_map(Graph& graph, const Body& body) {
  parallel_for(detail::team_of(graph.engine()), graph.vertices(),
               [body](std::size_t vertex) { body(Vertex(vertex)); },
               {.grain = 64, .name = "replica map"});
}

/// Collective. Calls `value_of(Vertex)` for each of `vertices` on its owner, and then
/// `apply(Vertex, value)` on every rank. `apply` may use no VertexArray.
template <class ValueOf, class Apply>
void broadcast_map(const Frontier& vertices, const ValueOf& value_of, const Apply& apply) {
  if (detail::world_of(vertices.engine()).size() == 1)
    return vertex_map(vertices, [&](Vertex vertex) { apply(vertex, value_of(vertex)); });
  using Value = std::remove_cvref_t<std::invoke_result_t<const ValueOf&, Vertex>>;
  const auto write = [&](std::uint64_t vertex, std::byte* item) {
    const Value value = value_of(Vertex(vertex));
    std::memcpy(item, &vertex, sizeof vertex);
    std::memcpy(item + sizeof vertex, &value, sizeof value);
  };
  const auto read = [&](const std::byte* item) {
    Vertex vertex{};
    std::array<std::byte, sizeof(Value)> value{};
    std::memcpy(&vertex, item, sizeof vertex);
    std::memcpy(value.data(), item + sizeof vertex, value.size());
    apply(vertex, std::bit_cast<Value>(value));
  };
  detail::broadcast_members(vertices, sizeof(Vertex) + sizeof(Value), write, read);
}

}  // namespace oarlock
