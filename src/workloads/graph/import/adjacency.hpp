// Sorts spooled edges into a dataset's pages, leads, weights and sums.
#pragma once

#include "graph/import/import.hpp"
#include "graph/import/numbering.hpp"
#include "store/array_writer.hpp"

namespace oarlock::graph {

struct AdjacencyOptions {
  bool directed = true;
  /// Edges that were spooled without a weight then have the weight 1.
  bool weighted = false;
  bool wide_vertices = false;
  Duplicates duplicates = Duplicates::both;
  /// With their repeats, on all ranks.
  std::uint64_t spooled_edges = 0;
  /// Set if every weight is a whole number of so many bits, at most 31.
  std::optional<unsigned> whole_weight_bits;
};

struct AdjacencyCounts {
  /// Distinct edges; an undirected one counts once.
  std::uint64_t edges = 0;
  std::uint64_t self_loops = 0;
  bool has_negative_weight = false;
  std::uint64_t largest_degree = 0;
  std::uint64_t hubs = 0;
};

/// Collective. Adds the out_ arrays to `dataset`, and the in_ arrays if the graph is directed. It
/// is the last use of `edges`.
AdjacencyCounts write_adjacency(const Workspace& space, const EdgeSpool& edges,
                                Numbering& numbering, const AdjacencyOptions& options,
                                store::ArraySink& dataset);

}  // namespace oarlock::graph
