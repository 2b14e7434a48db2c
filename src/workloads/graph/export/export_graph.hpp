// Writes a graph's edges for other programs, with the user's ids and in their order.
#pragma once

#include <optional>
#include <string>

#include "graph/import/import.hpp"
#include "graph/storage/graph_dataset.hpp"

namespace oarlock::graph {

struct ExportOptions {
  /// Its name chooses its format.
  std::string output;
  /// Where to write the ids of the vertices that no edge mentions.
  std::optional<std::string> isolated;
  /// A list of vertices, to write only the edges between those.
  std::optional<std::string> vertices;
  /// Write the sum of a repeated edge's weights, and not the least.
  bool sums = false;
  /// Replace outputs that Oarlock did not write.
  bool force = false;
};

struct Exported {
  std::uint64_t vertices = 0;
  std::uint64_t edges = 0;
  std::uint64_t isolated_vertices = 0;
  /// Whether the dataset has sums that differ from the weights that were written.
  bool sums_left_out = false;
};

/// An undirected edge is one row, from its lower id. It keeps to the `memory_bytes` and `scratch`
/// of `build`, and notes what the outputs lack.
Exported export_graph(const GraphDataset& graph, const ExportOptions& options,
                      const BuildOptions& build, Team& team, Console& console);

}  // namespace oarlock::graph
