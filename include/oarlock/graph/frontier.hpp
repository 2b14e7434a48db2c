// Sets of vertices: the frontier of one step, and the vertices that a search has visited.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "oarlock/detail/graph/vertex_subset.hpp"
#include "oarlock/graph/edges.hpp"

namespace oarlock {

class Graph;

namespace graph {
class VisitedSet;
}

/// A set that does not change. The engine keeps it as a list while it is small and as a bitmap
/// otherwise, in 3 bits a vertex. It must not outlive its graph.
class Frontier {
 public:
  /// Of one vertex, which is the same on every rank.
  Frontier(Graph& graph, Vertex vertex) : Frontier(graph, std::span(&vertex, 1)) {}
  /// Of distinct vertices, which are the same on every rank.
  Frontier(Graph& graph, std::span<const Vertex> vertices);
  /// Not for users. Without a subset it is all vertices.
  Frontier(graph::Engine& engine, detail::SubsetHandle subset, std::uint64_t size)
      : engine_(&engine), subset_(std::move(subset)), size_(size) {}

  /// On all ranks together.
  std::uint64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  /// Not for users.
  graph::Engine& engine() const { return *engine_; }
  detail::VertexSubset* subset() const { return subset_.get(); }

 private:
  graph::Engine* engine_;
  detail::SubsetHandle subset_;
  std::uint64_t size_;
};

/// Frontiers that have no vertex in common, such as the levels of a search, to be taken back in
/// reverse. It takes 8 bytes a vertex however many they are, and must not outlive its graph.
class FrontierStack {
 public:
  explicit FrontierStack(Graph& graph);

  /// Throws InputError for more than 2^28 frontiers.
  void push(const Frontier& frontier);
  /// Collective. It must not be empty.
  [[nodiscard]] Frontier pop();
  bool empty() const { return frontiers_ == 0; }

 private:
  graph::Engine* engine_;
  /// Each of the rank's entries is a vertex, below the number of its frontier.
  std::shared_ptr<void> entries_;
  std::uint64_t size_ = 0;
  std::uint64_t frontiers_ = 0;
};

/// A set that only grows, and starts empty. It takes 17 bits a vertex, most of them for edges that
/// a search beyond memory would otherwise read twice. It must not outlive its graph.
class VertexSet {
 public:
  explicit VertexSet(Graph& graph);
  ~VertexSet();
  VertexSet(VertexSet&&) noexcept;
  VertexSet& operator=(VertexSet&&) noexcept;

  /// Collective.
  void insert(const Frontier& vertices);

  /// For a vertex that a callback is given.
  bool contains(Vertex vertex) const { return bits_.test(static_cast<std::uint64_t>(vertex)); }

  /// Not for users.
  graph::VisitedSet& state() const { return *state_; }
  detail::Bits bits() const { return bits_; }

 private:
  std::unique_ptr<graph::VisitedSet> state_;
  detail::Bits bits_;
};

}  // namespace oarlock
