// Groups a job's tasks into hosts, and gives each rank its number, threads and GPUs.
#pragma once

#include <vector>

#include "launch/gang/protocol.hpp"
#include "launch/placer.hpp"

namespace oarlock::launch {

struct Host {
  /// The first leads.
  std::vector<unsigned> tasks;
  /// In ascending order.
  std::vector<unsigned> ranks;
  machine::Interface interface;
  std::string name;
};

/// Unless they are placed, a host's ranks are consecutive, however the scheduler interleaved the
/// tasks. Hosts are in the order of their first ranks.
struct RankLayout {
  std::vector<Host> hosts;
  /// By task.
  std::vector<TaskPlan> plans;
  /// What the placer said, if it was asked.
  std::string note;

  /// It has rank 0, and runs the MPI's launcher.
  unsigned first_task() const { return hosts[0].tasks[0]; }
};

/// Throws InputError if the tasks cannot run the job as they lie.
RankLayout lay_out(const Job& job, const std::vector<Hello>& hellos, const Placer& placer = {});

/// A GPU program gets one unless the user says otherwise.
unsigned gpus_per_rank(const Job& job);

}  // namespace oarlock::launch
