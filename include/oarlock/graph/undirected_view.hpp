// Makes a directed graph undirected for a while.
#pragma once

#include <memory>

#include "oarlock/graph/graph.hpp"

namespace oarlock {

/// While it exists, each edge leads both ways, and two opposite edges are one. The vertices and
/// their arrays stay as they are. It does nothing to an undirected graph.
///
/// Each rank merges the lists of its own vertices, into memory if they fit and else into a scratch
/// file. That takes 8 bytes a vertex. Frontiers outlast it, but no VertexSet or Degrees should.
class UndirectedView {
 public:
  /// The only weights that the edges then have. Two opposite edges have the lesser length, the sum
  /// of their strengths, or 2 `directions`, as a loop has.
  enum class Keep { nothing, lengths, strengths, directions };

  /// Collective.
  explicit UndirectedView(Graph& graph, Keep keep = Keep::nothing);

  /// What to ask for, to get those.
  Weights weights() const { return weights_; }

 private:
  Weights weights_;
  std::shared_ptr<void> restores_;
};

}  // namespace oarlock
