// A set of vertices that only grows, and the step of a search that extends it.
#pragma once

#include <atomic>
#include <optional>

#include "graph/engine/engine.hpp"

namespace oarlock::graph {

class VisitedSet {
 public:
  explicit VisitedSet(Engine& engine);

  static std::uint64_t bytes_for(std::uint64_t vertices, std::size_t vertex_bytes);

  /// Exact for this rank's vertices. Of the others it has those that this rank knows of.
  Bits bits() const { return bits_; }

  void insert(const Frontier& vertices);

  /// Collective.
  Frontier expand(const Frontier& frontier, Direction direction);

 private:
  enum class Step { push, pull, pull_and_keep, pull_kept };

  Step choose_step(const Frontier& frontier, Direction direction);
  /// Returns how many vertices all ranks have reached.
  template <class V>
  std::uint64_t push(const Frontier& frontier, Direction direction, VertexSubset& next);
  template <class V>
  void pull(Bits senders, Direction direction, bool keeps, Bits found);
  template <class V>
  void keep(std::span<const V> sources, std::uint64_t target);
  template <class V>
  void pull_kept(Bits senders, Bits found);

  Engine& engine_;
  std::shared_ptr<VertexMemory> bitmap_;
  Bits bits_;
  /// Upper bounds: the arcs of small frontiers are not counted off.
  std::uint64_t vertices_left_;
  std::uint64_t arcs_left_;

  /// Pairs of a source and a target, which workers add together until there is no more room.
  std::uint64_t kept_capacity_;
  std::shared_ptr<void> kept_;
  /// Set once the ranks hold every arc by which a search in that direction can reach a new vertex.
  std::optional<Direction> kept_direction_;
  std::uint64_t kept_on_all_ranks_ = 0;
  alignas(64) std::atomic<std::uint64_t> kept_count_ = 0;
};

}  // namespace oarlock::graph
