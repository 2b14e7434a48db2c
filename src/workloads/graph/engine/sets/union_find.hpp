// A forest in which a parent is never above its child, so a root is the lowest vertex of its tree.
#pragma once

#include <algorithm>
#include <atomic>

#include "oarlock/detail/graph/vertex_subset.hpp"

namespace oarlock::graph {

using detail::load_relaxed;
using detail::store_relaxed;

/// A concurrent union-find. Every value that a parent ever has is an ancestor, so stale reads and
/// racing shortcuts do no harm, and relaxed order is enough.
template <class V>
class UnionFind {
 public:
  explicit UnionFind(V* parents) : parents_(parents) {}

  V parent(V vertex) const { return load_relaxed(parents_[vertex]); }

  /// Splits the path on the way.
  V root(V vertex) const {
    V above = parent(vertex);
    for (V higher = parent(above); higher != above; higher = parent(above)) {
      store_relaxed(parents_[vertex], higher);
      vertex = above;
      above = higher;
    }
    return above;
  }

  /// The first argument is the worker, as for a RankForest.
  void join(unsigned, V one, V other) const {
    V above_one = parent(one);
    const V above_other = parent(other);
    if (above_one == above_other) return;
    // A root may hang below any lower vertex, which cannot be in its own tree.
    if (above_one == one && above_other < one &&
        std::atomic_ref(parents_[one])
            .compare_exchange_strong(above_one, above_other, std::memory_order_relaxed)) {
      return;
    }
    while ((one = root(one)) != (other = root(other))) {
      V high = std::max(one, other);
      if (std::atomic_ref(parents_[high])
              .compare_exchange_strong(high, std::min(one, other), std::memory_order_relaxed)) {
        return;
      }
    }
  }

  /// Points `vertex` at its root, while nobody joins. It writes no other vertex's parent, since
  /// that could undo another worker's flattening.
  void flatten(V vertex) const {
    V above = parent(vertex);
    for (V higher = parent(above); higher != above; higher = parent(above)) {
      store_relaxed(parents_[vertex], above = higher);
    }
  }

  void poll(unsigned) const {}

 private:
  V* parents_;
};

}  // namespace oarlock::graph
