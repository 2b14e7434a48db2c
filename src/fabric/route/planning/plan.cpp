// A plan knows no times: all of a connection's bytes count against all of the others'.
#include "fabric/route/planning/plan.hpp"

#include <algorithm>

namespace oarlock::fabric {

RoutePlan::RoutePlan(const Fabric& fabric, const Scenario& scenario,
                     std::optional<CollectiveAlgorithm> algorithm, const RoutingOptions& options,
                     Console& console, Routing routing)
    : connections(TransferSchedule(fabric, scenario.jobs, algorithm).connections) {
  Router router(fabric);
  RoutingOptions whole = options;
  whole.stripes = false;
  const Routes hashed = find_routes(router, connections, Routing::ecmp, whole, console);
  routes = find_routes(router, connections, routing, whole, console);
  summary = {.connections = connections.size(),
             .most_sharing = most_sharing(fabric, routes),
             .ecmp_most_sharing = most_sharing(fabric, hashed),
             .hottest_links = hottest_links(fabric, connections, routes, 5),
             .assumptions = scenario.assumptions};
  if (routing == Routing::planned && fabric.has_fibres()) {
    OpticalPlan optical = plan_optics(fabric, connections, options);
    pinned = std::move(optical.routes);
    summary.optical = std::move(optical.summary);
    if (fabric.optics.is_assumed) summary.assumptions.push_back(assumption_about(fabric.optics));
  }
  const RouteList list{fabric, connections, routes, pinned, options.least_planned_bytes};
  for (const Connection& connection : connections)
    summary.planned += list.lists(connection) ? 1 : 0;
  if (summary.hottest_links.empty()) return;
  summary.busiest_link_seconds = summary.hottest_links[0].seconds;
  summary.ecmp_busiest_link_seconds = hottest_links(fabric, connections, hashed, 1)[0].seconds;
}

}  // namespace oarlock::fabric
