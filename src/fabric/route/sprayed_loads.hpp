// The bytes on each channel under spraying, which is also what ECMP gives on average.
#pragma once

#include "fabric/route/routes.hpp"

namespace oarlock::fabric {

/// It keeps no routes, and is quickest if the connections are in the order of their destinations.
std::vector<double> sprayed_loads(Router& router, std::span<const Connection> connections);

}  // namespace oarlock::fabric
