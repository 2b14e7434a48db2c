// Imports a graph with all ranks of a job, none of which holds or reads more than its share.
#pragma once

#include "graph/import/memory_plan.hpp"
#include "graph/import/ranks/assembly.hpp"
#include "graph/import/ranks/read_on_ranks.hpp"

namespace oarlock::graph {

struct RankImport {
  World& world;
  DatasetLocation destination = DatasetLocation::shared;
  RankInputs inputs = RankInputs::same;
};

struct ImportedOnRanks : Imported {
  std::vector<store::ArrayLayout> arrays;
  /// Null unless the destination is `host_copies`.
  std::shared_ptr<const HostCopy> host_copy;
};

/// Collective: build_graph() of what all ranks' `produce` give. The graph and the order of its
/// vertices are those of a lone build with the same budget, but a page ends where a rank's arcs do.
ImportedOnRanks build_on_ranks(const RankImport& how, const std::filesystem::path& dataset,
                               const BuildOptions& options, const MemoryPlan& plan, Team& team,
                               Console& console, FunctionRef<void(EdgeSink&)> produce);

/// Collective: import_graph() of a source. The budget in `options` is this rank's.
ImportedOnRanks import_on_ranks(const RankImport& how, const formats::Inputs& inputs,
                                const ReadOptions& read, const std::filesystem::path& dataset,
                                BuildOptions options, Team& team, Console& console);

}  // namespace oarlock::graph
