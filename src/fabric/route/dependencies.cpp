// A channel waits for the stop at its head, and that stop for the channels that leave it. A cycle
// is needed for a deadlock (Dally and Seitz, 1987), but it takes congestion as well.
#include "fabric/route/dependencies.hpp"

#include <fmt/format.h>

#include <ranges>

#include "base/error.hpp"
#include "fabric/route/cycles.hpp"
#include "fabric/route/paths.hpp"
#include "fabric/route/pinned.hpp"
#include "fabric/traffic/scenario.hpp"

namespace oarlock::fabric {
namespace {

Paths paths_of(const Fabric& fabric, std::span<const Connection> connections, Routing routing,
               const RoutingOptions& options, Console& console) {
  Router router(fabric);
  Paths paths;
  if (routing == Routing::spray) {
    for (const Connection& connection : connections) {
      router.aim(connection.to);
      paths.add_shortest(router, connection.from);
    }
    return paths;
  }
  const Routes routes = find_routes(router, connections, routing, options, console);
  for (std::size_t route = 0; route < connections.size() * routes.subflows; ++route)
    paths.add_path(routes.uses(route));
  return paths;
}

}  // namespace

std::vector<FabricFault> buffer_cycles(const Fabric& fabric,
                                       std::span<const Connection> connections, Routing routing,
                                       const RoutingOptions& options, Console& console) {
  const Paths paths = paths_of(fabric, connections, routing, options, console);
  const auto channels = static_cast<Channel>(2 * fabric.links.size());
  std::vector<Wait> waits;
  for (Stop stop = 0; stop < paths.size(); ++stop) {
    for (const Hop& hop : paths.hops(stop)) {
      if (hop.next == none) continue;
      waits.emplace_back(channels + stop, hop.channel);
      waits.emplace_back(hop.channel, channels + hop.next);
    }
  }
  std::vector<FabricFault> faults;
  for (const std::vector<std::uint32_t>& cycle : disjoint_cycles(std::move(waits))) {
    FabricFault& fault = faults.emplace_back(FabricFault{"cyclic-buffer-dependency"});
    for (const std::uint32_t member : cycle) {
      if (member < channels) fault.nodes.push_back(fabric.nodes[fabric.tail(member)].name);
    }
    fault.text = fmt::format(
        "The routes make the buffers along {} > {} wait for each other, so PFC can deadlock.",
        fmt::join(fault.nodes, " > "), fault.nodes[0]);
  }
  return faults;
}

std::vector<FabricFault> remove_unroutable(const Fabric& fabric,
                                           std::vector<Connection>& connections, Routing routing) {
  Router router(fabric);
  std::map<NodeId, FabricFault> by_destination;
  std::erase_if(connections, [&](const Connection& connection) {
    router.aim(connection.to);
    if (!router.has_path(connection.from)) return true;
    if (routing != Routing::tables || fabric.forwarding.empty()) return false;
    std::vector<Use> path;
    const std::optional<std::string> problem = follow_tables(router, connection.from, path);
    if (!problem) return false;
    const std::string& name = fabric.nodes[connection.to].name;
    by_destination.try_emplace(
        connection.to, FabricFault{"disconnected",
                                   fmt::format("No path leads from {} to {}: {}.",
                                               fabric.nodes[connection.from].name, name, *problem),
                                   {name}});
    return true;
  });
  std::vector<FabricFault> faults;
  faults.reserve(by_destination.size());
  for (auto& [destination, fault] : by_destination)
    faults.push_back(std::move(fault));
  return faults;
}

std::vector<Connection> routed_connections(const Fabric& fabric, const RoutingOptions& options) {
  std::vector<Connection> connections;
  if (options.plan) {
    for (const auto& [ends, route] : pinned_routes(fabric, {}, options))
      connections.push_back({ends.first, ends.second});
    return merge_connections(std::move(connections));
  }
  // A table looks at the destination alone, so one host of each switch stands for the others.
  // That is its first, or its last on the way to the first.
  std::map<NodeId, std::pair<NodeId, NodeId>> sources;
  for (const NodeId host : fabric.hosts) {
    if (fabric.exits(host).empty()) continue;
    sources.try_emplace(fabric.exits(host)[0].to, host, host).first->second.second = host;
  }
  check_transfers(static_cast<double>(sources.size()) * static_cast<double>(fabric.hosts.size()));
  for (const NodeId to : fabric.hosts) {
    for (const auto& [first, last] : sources | std::views::values) {
      if (!fabric.exits(to).empty()) connections.push_back({first == to ? last : first, to});
    }
  }
  return merge_connections(std::move(connections));
}

}  // namespace oarlock::fabric
