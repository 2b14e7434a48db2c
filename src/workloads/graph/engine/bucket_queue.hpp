// The pending vertices of one rank, ordered roughly by their keys.
#pragma once

#include <vector>

#include "graph/engine/engine.hpp"

namespace oarlock::graph {

class BucketQueue {
 public:
  BucketQueue(Engine& engine, VertexMemory& keys);
  /// The keys may rise again, and then what their mirrors have sent no longer counts.
  ~BucketQueue() { key_memory_->prefix = {}; }
  BucketQueue(const BucketQueue&) = delete;
  BucketQueue& operator=(const BucketQueue&) = delete;

  /// With the frontier that take() returns.
  static std::uint64_t bytes_for(std::uint64_t vertices);

  void insert(const Frontier& vertices);
  /// The edges of `route` also size the next bucket.
  detail::PushTargets targets(Route route);

  /// Collective.
  Frontier take(bool may_fuse = false);
  Frontier take_to_fuse(Route route) {
    route_ = route;
    return take(true);
  }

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
  double fused_width();
  double choose_bound(bool may_fuse);
  void add_level(double above);
  void divide_near(double bound, VertexSubset& bucket);

  Engine& engine_;
  std::shared_ptr<VertexMemory> key_memory_;
  const double* keys_;
  Route route_{Direction::out, Weights::ignored};
  VertexMemory memory_;
  /// The vertices in `near_`.
  Bits listed_;
  SubsetHandle near_;
  std::vector<Level> far_;

  std::vector<detail::PushTargets::BucketWorker> workers_;
  double fused_below_ = -HUGE_VAL;
  std::uint64_t taken_ = 0;
  std::uint64_t reached_ = 0;
  /// Of a fused bucket, and the two counts when that last changed.
  struct {
    double keys = 0;
    std::uint64_t taken = 0;
    std::uint64_t reached = 0;
  } width_;
  /// Set while vertices come back too often.
  std::optional<double> most_arcs_;
  /// Keys and degrees.
  std::vector<std::pair<double, std::uint64_t>> sample_;
};

}  // namespace oarlock::graph
