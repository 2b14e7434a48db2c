// Tells from routes alone where PFC could deadlock.
#pragma once

#include "fabric/route/routes.hpp"
#include "fabric/survey/faults.hpp"

namespace oarlock::fabric {

/// A fault for each of some cycles of buffers that share no link; none only if there is no cycle.
/// Under spraying, every shortest path counts. Throws InputError.
std::vector<FabricFault> buffer_cycles(const Fabric& fabric,
                                       std::span<const Connection> connections, Routing routing,
                                       const RoutingOptions& options, Console& console);

/// Removes the connections that have no path, so that the others can be searched for cycles.
/// Returns a fault for each destination that the cables reach but the forwarding tables do not.
std::vector<FabricFault> remove_unroutable(const Fabric& fabric,
                                           std::vector<Connection>& connections, Routing routing);

/// Those of the options' routes file, or else every pair that the forwarding tables can tell apart.
std::vector<Connection> routed_connections(const Fabric& fabric, const RoutingOptions& options);

}  // namespace oarlock::fabric
