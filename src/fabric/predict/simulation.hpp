// Plays a schedule's steps as flows.
#pragma once

#include "fabric/traffic/scenario.hpp"

namespace oarlock::fabric {

/// When each job ends. A transfer arrives its route's latency after it has been sent, and one
/// within a host at once. With an `mtu`, each packet's headers are sent too. Throws InputError for
/// steps that wait for each other.
std::vector<double> simulate_flows(const Fabric& fabric, const TransferSchedule& schedule,
                                   const Routes& routes, Console& console,
                                   std::optional<std::int64_t> mtu = {});

}  // namespace oarlock::fabric
