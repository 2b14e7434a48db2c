// Gives each kind of traffic its queues, of which a port has eight.
#pragma once

#include "fabric/simulate/network.hpp"
#include "fabric/traffic/scenario.hpp"

namespace oarlock::fabric {

/// The jobs of a simulation. Those that use TCP come last.
struct SimulatedJobs {
  const Scenario& scenario;
  std::size_t tcp_jobs = 0;

  bool is_tcp(std::size_t job) const { return job + tcp_jobs >= scenario.jobs.size(); }
};

/// Only the queues in use are numbered, from the lowest priority up.
struct Priorities {
  /// A class of lossless traffic gets `detours` more queues above its first, if there is room.
  /// Throws InputError.
  Priorities(const SimulatedJobs& workload, const TransferSchedule& schedule,
             const Settings& settings, unsigned detours);

  bool is_lossless(unsigned priority) const { return (lossless >> priority & 1U) != 0; }

  unsigned count = 0;
  std::vector<std::uint8_t> of_step;
  /// A bit for each that may be paused.
  unsigned lossless = 0;
  /// Empty for strict priority.
  std::vector<double> weights;
};

}  // namespace oarlock::fabric
