// What every phase of a build works with.
#pragma once

#include "base/console.hpp"
#include "graph/import/memory_plan.hpp"
#include "graph/import/spill.hpp"
#include "parallel/workers.hpp"

namespace oarlock::graph {

struct Workspace {
  MemoryPlan plan;
  Spill& spill;
  parallel::Workers& workers;
  Console& console;

  /// Calls `body(lane, task)` for each task below `count`. Tasks start in ascending order, so one
  /// may wait for an earlier one.
  void for_tasks(std::uint64_t count, FunctionRef<void(unsigned, std::uint64_t)> body) const {
    parallel::Dealer dealer(count);
    workers.run(std::min<std::uint64_t>(count, plan.lanes), [&](unsigned lane) {
      try {
        while (const auto task = dealer.next()) {
          body(lane, *task);
        }
      } catch (...) {
        dealer.stop();
        throw;
      }
    });
  }
};

}  // namespace oarlock::graph
