// Runs traffic through a fabric packet by packet, under one choice of settings.
#pragma once

#include "base/function_ref.hpp"
#include "fabric/simulate/priorities.hpp"

namespace oarlock::fabric {

/// Throws the InputError that simulate_packets() would, without running.
void check_simulation(const Fabric& fabric, const SimulatedJobs& workload,
                      const Settings& settings);

/// The same arguments give the same outcome. `progress` is told now and then what share of the
/// bytes has arrived. Several may run at once.
Outcome simulate_packets(const Fabric& fabric, const SimulatedJobs& workload,
                         const Settings& settings, FunctionRef<void(double)> progress);

}  // namespace oarlock::fabric
