// Vertices that wait their turn, the nearest first.
#pragma once

#include <memory>

#include "oarlock/graph/vertex_array.hpp"

namespace oarlock {

namespace graph {
class BucketQueue;
}

/// Holds each vertex at most once, ordered by its key. It takes 3.5 bytes a vertex, and must
/// not outlive its keys. While it exists, they may only fall.
class Buckets {
 public:
  explicit Buckets(VertexArray<double>& keys);
  ~Buckets();
  Buckets(const Buckets&) = delete;
  Buckets& operator=(const Buckets&) = delete;

  /// Collective. A vertex whose key is infinite is never taken.
  void insert(const Frontier& vertices);

  /// Collective. Removes the vertices of the lowest keys, and is empty only if none is left. The
  /// engine chooses how many: enough to keep the threads busy, and few enough that most of them do
  /// not come back with a lower key.
  [[nodiscard]] Frontier take();

  /// Not for users.
  graph::BucketQueue& state() const { return *state_; }
  VertexArray<double>& keys() const { return keys_; }

 private:
  VertexArray<double>& keys_;
  std::unique_ptr<graph::BucketQueue> state_;
};

}  // namespace oarlock
