// Divides sorted data evenly among the ranks, by a sample of it, as sample sort does.
#pragma once

#include <vector>

#include "graph/import/ids/numbering.hpp"

namespace oarlock::graph {

/// Collective. The sources and targets, in turn, of some of this rank's edges. All ranks together
/// have `all_edges`.
std::vector<std::uint64_t> sample_edges(const ImportResources& space, const EdgeSpool& edges,
                                        Numbering& numbering, std::uint64_t all_edges);

/// Collective. Gives each rank a run of the `vertices` that has an equal part of all ranks'
/// `sources`.
Partition divide_sources(World& world, std::span<const std::uint64_t> sources,
                         std::uint64_t vertices);

/// Collective. Exchanges this rank's sorted `runs` of TextFormat, with so many `records`, for those
/// of all ranks in one range of texts. The ranges ascend with the ranks.
std::vector<store::Extent> divide_texts(const ImportResources& space,
                                        const std::vector<store::Extent>& runs,
                                        std::uint64_t records);

}  // namespace oarlock::graph
