// A sprayed flow can cross most links of a large fabric. Loads add up, though, so all the bytes for
// the hosts of one switch cross the network together.
#include "fabric/route/sprayed_loads.hpp"

#include <algorithm>
#include <map>

namespace oarlock::fabric {
namespace {

class LoadSpreader {
 public:
  explicit LoadSpreader(Router& router)
      : router_(router),
        fabric_(router.fabric()),
        loads_(2 * fabric_.links.size()),
        waiting_(fabric_.nodes.size()) {}

  void add(const Connection& connection) {
    if (const NodeId group = group_of(connection.to); group != group_) {
      cross_network();
      group_ = group;
    }
    router_.aim(connection.to);
    enter(connection.from, connection.bytes);
  }

  std::vector<double> finish() && {
    cross_network();
    return std::move(loads_);
  }

 private:
  /// The only switch of a host. One with several is a group of its own.
  NodeId group_of(NodeId host) const {
    NodeId group = host;
    for (const Exit& exit : fabric_.exits(host)) {
      if (!fabric_.is(exit.to, Role::network_switch)) continue;
      if (group != host && group != exit.to) return host;
      group = exit.to;
    }
    return group;
  }

  /// Takes bytes as far as their first switch of the network, which NVLink may come before.
  void enter(NodeId node, double bytes) {
    if (node == router_.destination()) return;
    if (fabric_.is(node, Role::network_switch)) {
      bound_for_[router_.destination()] += bytes;
      return leave_at(node, bytes);
    }
    const auto next = router_.next_hops(node);
    const std::vector hops(next.begin(), next.end());
    const double share = bytes / static_cast<double>(hops.size());
    for (const Exit& hop : hops) {
      loads_[hop.channel] += share;
      enter(hop.to, share);
    }
  }

  void leave_at(NodeId network_switch, double bytes) {
    if (waiting_[network_switch] == 0)
      by_distance_[router_.network_distance(network_switch)].push_back(network_switch);
    waiting_[network_switch] += bytes;
  }

  /// The router is aimed at a host of the group, and all of them have the same distances.
  void cross_network() {
    double total = 0;
    for (const auto& [host, bytes] : bound_for_)
      total += bytes;
    for (const auto& [distance, switches] : by_distance_) {
      for (const NodeId node : switches) {
        const double bytes = std::exchange(waiting_[node], 0);
        if (bytes == 0) continue;
        distance > 1 ? pass_on(node, bytes) : deliver(node, bytes / total);
      }
    }
    by_distance_.clear();
    bound_for_.clear();
  }

  void pass_on(NodeId network_switch, double bytes) {
    const auto hops = router_.next_hops(network_switch);
    const double share = bytes / static_cast<double>(hops.size());
    for (const Exit& hop : hops) {
      loads_[hop.channel] += share;
      leave_at(hop.to, share);
    }
  }

  /// That part of each host's bytes comes through this switch.
  void deliver(NodeId last_switch, double part) {
    for (const auto& [host, bytes] : bound_for_) {
      const auto exits = fabric_.exits(host);
      const auto links = static_cast<double>(std::ranges::count(exits, last_switch, &Exit::to));
      for (const Exit& exit : exits) {
        if (exit.to == last_switch) loads_[exit.channel ^ 1U] += bytes * part / links;
      }
    }
  }

  Router& router_;
  const Fabric& fabric_;
  std::vector<double> loads_;
  NodeId group_ = none;
  /// Of the bytes that are in the network: their hosts, and the switches at which they wait.
  std::map<NodeId, double> bound_for_;
  std::vector<double> waiting_;
  std::map<unsigned, std::vector<NodeId>, std::greater<>> by_distance_;
};

}  // namespace

std::vector<double> sprayed_loads(Router& router, std::span<const Connection> connections) {
  LoadSpreader spreader(router);
  for (const Connection& connection : connections)
    spreader.add(connection);
  return std::move(spreader).finish();
}

}  // namespace oarlock::fabric
