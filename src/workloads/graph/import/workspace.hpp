// What every phase of a build works with.
#pragma once

#include <numeric>

#include "base/text/console.hpp"
#include "graph/import/memory_plan.hpp"
#include "oarlock/parallel.hpp"
#include "oarlock/world.hpp"
#include "parallel/loops/turns.hpp"
#include "store/spill.hpp"

namespace oarlock::graph {

using parallel::Turn;

struct ImportResources {
  MemoryPlan plan;
  store::Spill& spill;
  Team& team;
  Console& console;
  /// Every phase is collective. Each rank has the edges that it has read, and writes the next
  /// segment of each array.
  World& world;

  /// Calls `body(shard, task)` for each task below `count`.
  void for_tasks(std::uint64_t count, std::string_view name,
                 FunctionRef<void(unsigned, std::uint64_t)> body) const {
    parallel_for(team, count, [&](Chunk task) { body(task.worker, task.first); },
                 {.schedule = Schedule::dynamic, .workers = plan.shards, .name = name});
  }

  /// Collective: the sum of the lower ranks' `own`.
  std::uint64_t sum_before(std::uint64_t own) const {
    const std::vector<std::uint64_t> all = world.all_gather(own);
    return std::reduce(all.begin(), all.begin() + world.rank());
  }
};

}  // namespace oarlock::graph
