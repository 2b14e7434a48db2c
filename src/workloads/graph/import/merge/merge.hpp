// Makes a dataset from another, by merging its sorted lists and without sorting them again.
#pragma once

#include "graph/import/import.hpp"

namespace oarlock::graph {

/// Commits at `dataset` what an import of the directed `original`'s source as undirected would
/// give, but for the vertices' numbers, which stay.
GraphInfo write_undirected(const std::filesystem::path& original,
                           const std::filesystem::path& dataset, const BuildOptions& options,
                           Team& team, Console& console);

/// Commits at `dataset` the graph of `original` with the edges and vertices of `inputs`, which are
/// read as that one's source was: as directed or not, and with its kind of ids.
Imported add_edges(const std::filesystem::path& original, const formats::Inputs& inputs,
                   ReadOptions read, const std::filesystem::path& dataset,
                   const BuildOptions& options, Team& team, Console& console);

}  // namespace oarlock::graph
