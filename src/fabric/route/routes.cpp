// All shortest paths of a pair have one length, so a sprayed flow advances as a single front.
#include "fabric/route/routes.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/scramble.hpp"
#include "base/text/units.hpp"
#include "fabric/route/pinned.hpp"
#include "fabric/route/planning/planner.hpp"
#include "fabric/traffic/demand.hpp"

namespace oarlock::fabric {
namespace {

constexpr std::size_t most_uses = std::size_t{1} << 26U;

void check_uses(std::size_t uses) {
  if (uses <= most_uses) return;
  throw_input_error("the routes cross more than {} links in all; use fewer flows, or no spraying",
                    format_count(most_uses));
}

class Sprayer {
 public:
  explicit Sprayer(Router& router) : router_(router), shares_(router.fabric().nodes.size()) {}

  /// Each node splits what it gets evenly among its exits.
  void spray(NodeId from, std::vector<Use>& uses) {
    front_ = {from};
    shares_[from] = 1;
    while (front_[0] != router_.destination()) {
      for (const NodeId node : front_) {
        const auto hops = router_.next_hops(node);
        const double share = std::exchange(shares_[node], 0) / static_cast<double>(hops.size());
        for (const Exit& hop : hops) {
          if (shares_[hop.to] == 0) next_.push_back(hop.to);
          shares_[hop.to] += std::max(share, 1e-30);
          uses.push_back({hop.channel, static_cast<float>(std::max(share, 1e-30))});
        }
      }
      std::swap(front_, next_);
      next_.clear();
    }
    shares_[front_[0]] = 0;
  }

 private:
  Router& router_;
  std::vector<double> shares_;
  std::vector<NodeId> front_;
  std::vector<NodeId> next_;
};

/// Stops at the limit, and keeps no route.
std::size_t count_sprayed_uses(Router& router, std::span<const Connection> connections) {
  Sprayer sprayer(router);
  std::vector<Use> uses;
  std::size_t count = 0;
  for (const Connection& connection : connections) {
    router.aim(connection.to);
    uses.clear();
    sprayer.spray(connection.from, uses);
    check_uses(count += uses.size());
  }
  return count;
}

std::uint64_t hash_at(const Router& router, NodeId node, NodeId from, unsigned queue_pair,
                      std::uint64_t seed) {
  const std::uint64_t flow =
      scramble(mix_bits(std::uint64_t{from} << 32U | router.destination()), queue_pair);
  return mix_bits(flow ^ scramble(mix_bits(seed), node));
}

/// The subflows into which striped connections are cut: a number that each one's ports divide, or
/// else the most ports that one has.
unsigned count_stripes(Router& router, std::span<const Connection> connections) {
  constexpr std::size_t most_stripes = 64;
  std::size_t multiple = 1;
  std::size_t most_ports = 1;
  for (const Connection& connection : connections) {
    if (!connection.is_striped) continue;
    router.aim(connection.to);
    const std::size_t ports = router.next_hops(connection.from).size();
    if (multiple <= most_stripes) multiple = std::lcm(multiple, ports);
    most_ports = std::max(most_ports, ports);
  }
  return static_cast<unsigned>(multiple <= most_stripes ? multiple
                                                        : std::min(most_ports, most_stripes));
}

/// A connection's subflows take the links of hosts in turn, and are hashed between switches.
void add_striped_path(Router& router, NodeId from, unsigned subflow, std::uint64_t seed,
                      std::vector<Use>& uses) {
  const Fabric& fabric = router.fabric();
  for (NodeId node = from; node != router.destination();) {
    const auto hops = router.next_hops(node);
    const bool takes_turns = fabric.is(node, Role::host) || fabric.is(hops[0].to, Role::host);
    const Exit& hop =
        hops[(takes_turns ? subflow : hash_at(router, node, from, subflow, seed)) % hops.size()];
    uses.push_back({hop.channel, 1});
    node = hop.to;
  }
}

Routes planned_routes(Router& router, std::span<const Connection> connections,
                      RoutingOptions options, Console& console) {
  const Fabric& fabric = router.fabric();
  const PinnedRoutes pinned = pinned_routes(fabric, connections, options);
  options.queue_pairs = 1;
  options.stripes = false;
  Routes others = options.plan ? find_routes(router, connections, Routing::ecmp, options, console)
                               : plan_routes(router, connections, options, console);
  if (pinned.empty()) return others;
  Routes routes;
  for (std::size_t at = 0; at < connections.size(); ++at) {
    const auto path = pinned_path(fabric, pinned, connections[at]);
    std::ranges::copy(path.empty() ? others.uses(at) : path, std::back_inserter(routes.use_list));
    routes.close(fabric);
  }
  return routes;
}

}  // namespace

void Routes::close(const Fabric& fabric) {
  check_uses(use_list.size());
  starts.push_back(use_list.size());
  double seconds = 0;
  for (const Use& use : uses(starts.size() - 2))
    seconds += use.share * fabric.link_of(use.channel).latency_seconds;
  latency_seconds.push_back(seconds);
}

void add_hashed_path(Router& router, NodeId from, unsigned queue_pair, std::uint64_t seed,
                     std::vector<Use>& uses) {
  for (NodeId node = from; node != router.destination();) {
    const auto hops = router.next_hops(node);
    const Exit& hop = hops[hash_at(router, node, from, queue_pair, seed) % hops.size()];
    uses.push_back({hop.channel, 1});
    node = hop.to;
  }
}

std::optional<std::string> follow_tables(Router& router, NodeId from, std::vector<Use>& uses) {
  const Fabric& fabric = router.fabric();
  const NodeId to = router.destination();
  Channel channel = router.next_hops(from)[0].channel;
  for (std::size_t hops = 0;; ++hops) {
    uses.push_back({channel, 1});
    const NodeId node = fabric.head(channel);
    if (node == to) return std::nullopt;
    const auto table = fabric.forwarding.find(node);
    channel = table == fabric.forwarding.end() ? none : table->second[to];
    const char* fault = channel == none                   ? "have no entry at"
                        : fabric.link_of(channel).is_down ? "use a failed link at"
                        : hops > 64                       ? "loop through"
                                                          : nullptr;
    if (fault == nullptr) continue;
    return fmt::format("the forwarding tables for {} {} {}", quote(fabric.nodes[to].name), fault,
                       quote(fabric.nodes[node].name));
  }
}

bool all_have_paths(Router& router, std::span<const Connection> connections) {
  return std::ranges::all_of(connections, [&](const Connection& connection) {
    router.aim(connection.to);
    return router.has_path(connection.from);
  });
}

Routing usual_routing(const Fabric& fabric, const RoutingOptions& options) {
  if (options.plan) return Routing::planned;
  return fabric.forwarding.empty() ? Routing::ecmp : Routing::tables;
}

Routes find_routes(Router& router, std::span<const Connection> connections, Routing routing,
                   const RoutingOptions& options, Console& console) {
  if (routing == Routing::planned) return planned_routes(router, connections, options, console);
  if (routing == Routing::tables && router.fabric().forwarding.empty())
    throw InputError("--routing tables needs --tables");
  const unsigned stripes =
      routing == Routing::ecmp && options.stripes ? count_stripes(router, connections) : 1;
  Routes routes{.subflows = routing == Routing::ecmp ? options.queue_pairs * stripes : 1};
  check_transfers(static_cast<double>(connections.size()) * routes.subflows);
  if (routing == Routing::spray) routes.use_list.reserve(count_sprayed_uses(router, connections));
  Sprayer sprayer(router);
  Progress progress(console, "routing", connections.size());
  for (const Connection& connection : connections) {
    router.aim(connection.to);
    for (unsigned subflow = 0; subflow < routes.subflows; ++subflow) {
      if (stripes > 1 && connection.is_striped) {
        add_striped_path(router, connection.from, subflow, options.seed, routes.use_list);
      } else if (routing == Routing::ecmp) {
        add_hashed_path(router, connection.from, subflow / stripes, options.seed, routes.use_list);
      }
      if (routing == Routing::spray) sprayer.spray(connection.from, routes.use_list);
      if (routing == Routing::tables) {
        if (const auto problem = follow_tables(router, connection.from, routes.use_list))
          throw_input_error("{}; try --routing ecmp", *problem);
      }
      routes.close(router.fabric());
    }
    progress.advance();
  }
  return routes;
}

std::vector<double> loads_of(const Fabric& fabric, std::span<const Connection> connections,
                             const Routes& routes) {
  std::vector<double> loads(2 * fabric.links.size());
  for (std::size_t route = 0; route < routes.latency_seconds.size(); ++route) {
    for (const Use& use : routes.uses(route))
      loads[use.channel] +=
          use.share * connections[route / routes.subflows].bytes / routes.subflows;
  }
  return loads;
}

}  // namespace oarlock::fabric
