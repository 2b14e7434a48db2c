// The paths that connections take, by each of the ways in which networks choose them.
#pragma once

#include <array>

#include "base/text/console.hpp"
#include "fabric/input/source.hpp"
#include "fabric/route/router.hpp"

namespace oarlock::fabric {

/// All that one host sends another. Lists of them are ordered by destination, and then by source.
struct Connection {
  NodeId from = 0;
  NodeId to = 0;
  double bytes = 0;
  /// Under ECMP it is divided among its sender's ports.
  bool is_striped = false;
};

/// The part of a route's bytes that cross a channel.
struct Use {
  Channel channel;
  float share;
};

/// Each connection has `subflows` routes, which carry equal parts of it.
struct Routes {
  std::span<const Use> uses(std::size_t route) const {
    return {use_list.data() + starts[route], use_list.data() + starts[route + 1]};
  }
  /// Makes a route of what has been added to `use_list` since the last.
  void close(const Fabric& fabric);

  unsigned subflows = 1;
  std::vector<std::size_t> starts{0};
  std::vector<Use> use_list;
  std::vector<double> latency_seconds;
};

enum class Routing { ecmp, spray, planned, tables };

inline constexpr std::array<std::string_view, 4> routing_names{"ecmp", "spray", "planned",
                                                               "tables"};

enum class Objective { latency, power };

struct RoutingOptions {
  /// Under ECMP, each is hashed on its own.
  unsigned queue_pairs = 1;
  /// If not, a striped connection is hashed whole, since a plan has one path for a pair.
  bool stripes = true;
  std::uint64_t seed = 1;
  /// A plan leaves smaller connections to ECMP.
  double least_planned_bytes = 100e3;
  /// A routes file, to follow instead of planning. What it does not list is left to ECMP.
  std::optional<Source> plan;
  /// Between sites: what to keep low, and the time in which the fibres must carry the traffic.
  Objective objective = Objective::latency;
  std::optional<double> within_seconds;
};

/// The routes file if there is one, else the fabric's tables if it has those, else ECMP.
Routing usual_routing(const Fabric& fabric, const RoutingOptions& options);

bool all_have_paths(Router& router, std::span<const Connection> connections);

/// Throws InputError for a pair that has no path.
Routes find_routes(Router& router, std::span<const Connection> connections, Routing routing,
                   const RoutingOptions& options, Console& console);

/// Each switch picks among its equal exits by a hash of the flow, with a seed of its own.
void add_hashed_path(Router& router, NodeId from, unsigned queue_pair, std::uint64_t seed,
                     std::vector<Use>& uses);

/// Follows the fabric's forwarding tables. Where they lead nowhere, it returns why.
std::optional<std::string> follow_tables(Router& router, NodeId from, std::vector<Use>& uses);

/// The bytes on each channel.
std::vector<double> loads_of(const Fabric& fabric, std::span<const Connection> connections,
                             const Routes& routes);

}  // namespace oarlock::fabric
