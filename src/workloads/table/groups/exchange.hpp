// Divides the groups among the ranks, by ranges of their keys.
#pragma once

#include "oarlock/world.hpp"
#include "table/groups/merge.hpp"

namespace oarlock::table {

/// Collective: takes at most Merger::fan_in() runs, and returns runs with all ranks' groups of this
/// rank's range. The ranges are in the order of the ranks.
std::vector<Run> exchange_groups(std::vector<Run> runs, const Merger& merger, World& world,
                                 Team& team, unsigned workers);

}  // namespace oarlock::table
