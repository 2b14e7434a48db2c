// A value for each vertex.
#pragma once

#include <algorithm>
#include <concepts>
#include <memory>
#include <string>
#include <type_traits>

#include "oarlock/detail/graph/engine.hpp"
#include "oarlock/graph/graph.hpp"
#include "oarlock/parallel.hpp"

namespace oarlock {

/// Each rank holds the values of its own vertices. They are charged to the graph's budget, so that
/// the edges get what the arrays leave. It must not outlive its graph.
template <class T>
class VertexArray {
  static_assert(std::is_trivially_copyable_v<T>, "values travel between ranks as bytes");

 public:
  /// Every value is zero. Throws InputError if the budget has no room, and says how much it needs.
  explicit VertexArray(Graph& graph)
      : VertexArray(graph, detail::allocate_values(graph.engine(), sizeof(T))) {}

  VertexArray(Graph& graph, const T& initial) : VertexArray(graph) {
    const auto fill = [&](Range run) { std::fill_n(data() + run.first, run.size(), initial); };
    detail::for_each_run(detail::team_of(*engine_), detail::own_of(*engine_), fill,
                         {.grain = 64, .name = "fill vertex array"});
  }

  /// Not for users.
  VertexArray(Graph& graph, std::shared_ptr<graph::VertexMemory> memory)
      : engine_(&graph.engine()),
        memory_(std::move(memory)),
        values_(static_cast<T*>(detail::data_of(*memory_)), graph.vertices()) {}

  VertexArray(VertexArray&&) noexcept = default;
  VertexArray& operator=(VertexArray&&) noexcept = default;

  /// For a vertex that a callback is given. Other ranks hold the values of their own vertices.
  T& operator[](Vertex vertex) { return data()[static_cast<std::uint64_t>(vertex)]; }
  const T& operator[](Vertex vertex) const { return data()[static_cast<std::uint64_t>(vertex)]; }

  /// Collective: the value of any vertex, which is the same on every rank.
  T fetch(Vertex vertex) const {
    const auto number = static_cast<std::uint64_t>(vertex);
    T value = data()[number];
    detail::world_of(*engine_).broadcast(value, detail::owner_of(*engine_, number));
    return value;
  }

  /// Collective. Writes each vertex's id and value in the order of the ids, as `--output` does: the
  /// name chooses the format, and `column` heads the values. `T` is float, double, an integer of 32
  /// or 64 bits, or Vertex, which is written as its id. The file appears whole or not at all, and
  /// replaces only one that Oarlock wrote.
  void write(const std::string& path, const std::string& column) const
    requires(std::constructible_from<detail::VertexValues, std::span<const T>>)
  {
    detail::write_values(*engine_, values(), path, column);
  }

  /// Not for users.
  T* data() const { return values_.data(); }
  std::span<const T> values() const { return values_; }
  graph::Engine& engine() const { return *engine_; }
  graph::VertexMemory& memory() const { return *memory_; }

 private:
  graph::Engine* engine_;
  std::shared_ptr<graph::VertexMemory> memory_;
  std::span<T> values_;
};

/// Collective: each vertex's place in the order of the ids, from 0. It serves to break ties, and as
/// a label that is the same however the import has numbered the vertices.
VertexArray<std::uint64_t> id_order(Graph& graph);

}  // namespace oarlock
