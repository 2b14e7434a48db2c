// The pending vertices of one rank, ordered roughly by their keys.
#pragma once

#include <vector>

#include "graph/engine/engine.hpp"

namespace oarlock::graph {

class BucketQueue {
 public:
  BucketQueue(Engine& engine, const double* keys);

  /// With the frontier that take() returns.
  static std::uint64_t bytes_for(std::uint64_t vertices);

  void insert(const Frontier& vertices);
  detail::PushTargets targets(VertexSubset& foreign);

  /// Collective.
  Frontier take();

  /// Tells it the edges that the buckets go along, which size the next one.
  void note_route(Route route) { route_ = route; }

 private:
  /// Vertices whose keys were above `above`, and not above that of the farther level before it.
  struct Level {
    double above;
    SubsetHandle vertices;
    Bits marks;
  };

  double near_limit() const;
  void refill_near();
  double wanted_arcs(const Adjacency& side);
  void draw_sample(const Adjacency& side);
  double choose_bound();
  void add_level(double above);
  void divide_near(double bound, VertexSubset& bucket);

  Engine& engine_;
  const double* keys_;
  Route route_{Direction::out, Weights::ignored};
  std::shared_ptr<void> memory_;
  /// The vertices in `near_`.
  Bits listed_;
  SubsetHandle near_;
  std::vector<Level> far_;

  std::vector<detail::PushTargets::Reached> reached_;
  std::uint64_t taken_ = 0;
  /// Set while vertices come back too often.
  std::optional<double> most_arcs_;
  /// Keys and degrees.
  std::vector<std::pair<double, std::uint64_t>> sample_;
};

}  // namespace oarlock::graph
