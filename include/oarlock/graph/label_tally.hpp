// Adds up the edges from a vertex to each label, which is the step of community detection.
#pragma once

#include <functional>
#include <limits>

#include "oarlock/graph/replicated_array.hpp"

namespace oarlock {

namespace graph {
class TallyTables;
}

/// Each weight is multiplied by `scale` and rounded, so that sums do not depend on their order. No
/// weight may be negative.
struct WholeWeights {
  Weights weights = Weights::ignored;
  double scale = 1;
};

/// Collective. Whole weights that are small stay as they are. Others are scaled by a power of two,
/// to a total near 2^50. Throws InputError if no double holds that scale or their total.
WholeWeights whole_weights(Graph& graph, Weights weights);

struct LabelWeight {
  std::uint32_t label;
  /// Not for users.
  std::uint32_t slot;
  std::int64_t weight;
};

struct Tally {
  /// Each label whose edges weigh more than 0, in no particular order. The vertex is not its own
  /// neighbour.
  std::span<const LabelWeight> labels;
  /// The weight of its loop, or 0.
  std::int64_t loop = 0;
};

/// It keeps a table for each thread, and must not outlive its graph or an UndirectedView.
class LabelTally {
 public:
  /// For each edge of the vertex that has most.
  static constexpr unsigned bytes_per_edge = 24;
  /// The group of a vertex that contract() leaves out.
  static constexpr std::uint32_t no_group = std::numeric_limits<std::uint32_t>::max();
  /// What contract() takes at least.
  static constexpr std::uint64_t contraction_bytes = 4 << 20;

  LabelTally(Graph& graph, WholeWeights weights);
  ~LabelTally();
  LabelTally(const LabelTally&) = delete;
  LabelTally& operator=(const LabelTally&) = delete;

  /// Collective. Calls `body` for each of `vertices`, with the tally of its out-edges, which is
  /// valid during the call. `body` must not change `labels`. A label that is not below the number
  /// of vertices counts as that number.
  void map(const Frontier& vertices, const ReplicatedArray<std::uint32_t>& labels,
           const std::function<void(Vertex, const Tally&)>& body);

  /// Collective, for an undirected graph. In the result `Vertex(g)` stands for the group g, which
  /// is below `count`. The edges between two groups become one, whose strength is the sum of their
  /// whole weights, unless that is 0. The edges inside a group are left out.
  ///
  /// It takes 8 bytes a vertex. Its edges are in memory if they fit, and else in a scratch file. It
  /// shares the budget of the graph that was opened, and must not outlive that one.
  std::unique_ptr<Graph> contract(const ReplicatedArray<std::uint32_t>& groups,
                                  std::uint64_t count);

 private:
  std::unique_ptr<graph::TallyTables> tables_;
};

}  // namespace oarlock
