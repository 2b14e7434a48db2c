// Union-find over the vertices.
#pragma once

#include <cstdint>
#include <memory>

#include "oarlock/detail/graph/engine.hpp"
#include "oarlock/graph/graph.hpp"

namespace oarlock {

/// Each vertex starts in a set of its own. Edges join sets whatever their direction. It takes 4
/// bytes a vertex, and as many more to be written, and must not outlive its graph. All but root()
/// are collective.
class DisjointSets {
 public:
  struct Sizes {
    std::uint64_t sets = 0;
    /// The vertices of the largest.
    std::uint64_t largest = 0;
  };

  explicit DisjointSets(Graph& graph);
  /// Not for users.
  DisjointSets(graph::Engine& engine, std::shared_ptr<graph::VertexMemory> parents);
  DisjointSets(DisjointSets&&) noexcept = default;
  DisjointSets& operator=(DisjointSets&&) noexcept = default;

  /// Joins each vertex with its first two neighbours. In a dense graph that reads none of
  /// the other edges.
  void join_first_edges();

  /// Joins each of `vertices` with all its neighbours.
  void join_edges(const Frontier& vertices);

  /// The vertices outside one set, which a sample suggests is the largest.
  [[nodiscard]] Frontier outside_largest();

  Sizes sizes() const;

  /// One member that stands for the set of a vertex that a callback is given.
  Vertex root(Vertex vertex) const;

  /// As VertexArray::write(), with the lowest id in each vertex's set.
  void write(const std::string& path, const std::string& column) const {
    detail::write_values(*engine_, values(), path, column);
  }

  /// Not for users.
  detail::VertexValues values() const;

 private:
  graph::Engine* engine_;
  std::shared_ptr<graph::VertexMemory> parents_;
  bool has_first_edges_ = false;
  /// An estimate of the vertices outside the largest set that are not alone.
  std::uint64_t joined_outside_;
};

}  // namespace oarlock
