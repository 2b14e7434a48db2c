// Groups a job's tasks into hosts, and gives each rank its number, threads and GPUs.
#pragma once

#include <vector>

#include "launch/gang/protocol.hpp"

namespace oarlock::launch {

struct Host {
  /// The first leads.
  std::vector<unsigned> tasks;
  unsigned first_rank = 0;
  unsigned ranks = 0;
  machine::Interface interface;
};

/// A host's ranks are consecutive, however the scheduler interleaved the tasks.
struct Layout {
  std::vector<Host> hosts;
  /// By task.
  std::vector<TaskPlan> plans;
};

/// Throws InputError if the tasks cannot run the job as they lie.
Layout lay_out(const Job& job, const std::vector<Hello>& hellos);

/// A GPU program gets one unless the user says otherwise.
unsigned gpus_per_rank(const Job& job);

}  // namespace oarlock::launch
