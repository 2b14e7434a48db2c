// What every phase of a build works with.
#pragma once

#include "base/console.hpp"
#include "graph/import/memory_plan.hpp"
#include "graph/import/spill.hpp"
#include "parallel/turns.hpp"

namespace oarlock::graph {

using parallel::Turn;

struct Workspace {
  MemoryPlan plan;
  Spill& spill;
  parallel::Workers& workers;
  Console& console;

  /// Calls `body(lane, task)` for each task below `count`.
  void for_tasks(std::uint64_t count, FunctionRef<void(unsigned, std::uint64_t)> body) const {
    workers.for_tasks(count, plan.lanes, body);
  }
};

}  // namespace oarlock::graph
