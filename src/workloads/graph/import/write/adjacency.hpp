// Sorts spooled edges into a dataset's pages, first targets, weights and sums.
#pragma once

#include "graph/import/ids/numbering.hpp"
#include "graph/import/import.hpp"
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

/// Collective. Adds the out_ arrays to `dataset`, and the in_ arrays if the graph is directed. It
/// is the last use of `edges`. It sets what `info` says of the edges, and clears the place of a
/// negative weight if none is left.
void write_adjacency(const ImportResources& space, const EdgeSpool& edges, Numbering& numbering,
                     const AdjacencyOptions& options, store::ArraySink& dataset, GraphInfo& info);

}  // namespace oarlock::graph
