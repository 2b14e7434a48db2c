// A link or a switch is judged against what is most common among its kind.
#include "fabric/survey/faults.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text/units.hpp"
#include "fabric/route/reachability.hpp"

namespace oarlock::fabric {
namespace {

/// The largest, among values that are equally common.
double most_common(const std::map<double, std::size_t>& counts) {
  return std::ranges::max_element(counts,
                                  [](const auto& one, const auto& other) {
                                    return std::pair(one.second, one.first) <
                                           std::pair(other.second, other.first);
                                  })
      ->first;
}

void find_disconnected(const Fabric& fabric, Inspection& found) {
  for (const auto& [hosts, from, to] : find_cut_off_hosts(fabric)) {
    FabricFault& fault = found.faults.emplace_back(FabricFault{"disconnected"});
    for (const NodeId host : hosts)
      fault.nodes.push_back(fabric.nodes[host].name);
    const std::string verb =
        hosts.size() > 1 ? fmt::format("and {} more are", hosts.size() - 1) : "is";
    fault.text = fmt::format("{} {} cut off from other hosts: no path leads from {} to {}.",
                             fault.nodes[0], verb, fabric.nodes[from].name, fabric.nodes[to].name);
  }
}

void find_slow_links(const Fabric& fabric, Inspection& found) {
  const auto kind_of = [&](const Link& link) {
    const std::uint32_t one = fabric.nodes[link.from].tier;
    const std::uint32_t other = fabric.nodes[link.to].tier;
    return std::tuple(std::min(one, other), std::max(one, other), fabric.is_nvlink(link),
                      link.is_global);
  };
  std::map<decltype(kind_of(Link())), std::map<double, std::size_t>> rates;
  for (const Link& link : fabric.links)
    ++rates[kind_of(link)][link.bits_per_second];
  std::map<decltype(kind_of(Link())), double> usual_rates;
  for (const auto& [kind, counts] : rates)
    usual_rates[kind] = most_common(counts);
  for (const Link& link : fabric.links) {
    const double usual = usual_rates.at(kind_of(link));
    if (link.is_down || link.bits_per_second >= usual) continue;
    const std::vector ends{fabric.nodes[link.from].name, fabric.nodes[link.to].name};
    found.faults.push_back(
        {"slow-link",
         fmt::format("The link from {} to {} has {}, and most like it have {}.", ends[0], ends[1],
                     format_rate(link.bits_per_second), format_rate(usual)),
         ends});
  }
}

void find_uneven_uplinks(const Fabric& fabric, Inspection& found) {
  std::map<std::uint32_t, std::map<double, std::size_t>> counts;
  std::vector<double> uplinks(fabric.nodes.size());
  for (const Exit& exit : fabric.exit_list) {
    const NodeId node = fabric.tail(exit.channel);
    if (fabric.is(exit.to, Role::network_switch) &&
        fabric.nodes[exit.to].tier > fabric.nodes[node].tier)
      ++uplinks[node];
  }
  for (NodeId node = 0; node < fabric.nodes.size(); ++node) {
    if (uplinks[node] > 0) ++counts[fabric.nodes[node].tier][uplinks[node]];
  }
  for (NodeId node = 0; node < fabric.nodes.size(); ++node) {
    const Node& its = fabric.nodes[node];
    if (uplinks[node] == 0) continue;
    const double usual = most_common(counts.at(its.tier));
    if (uplinks[node] >= usual) continue;
    found.faults.push_back({"uneven-uplinks",
                            fmt::format("{} has {} of the {} uplinks that most like it have.",
                                        its.name, uplinks[node], usual),
                            {its.name}});
  }
}

/// Tarjan's search for cut vertices and bridges. A host with one link depends on its leaf by
/// design, so a switch's own hosts do not count. NVLink is no way round.
class WeakPoints {
 public:
  WeakPoints(const Fabric& fabric, Inspection& found)
      : fabric_(fabric), found_(found), states_(fabric.nodes.size()) {
    for (NodeId root = 0; root < fabric.nodes.size(); ++root) {
      if (fabric.is(root, Role::network_switch) && states_[root].order == none) search(root);
    }
  }

 private:
  struct State {
    std::uint32_t order = none;
    std::uint32_t low = 0;
    std::uint32_t next_exit = 0;
    Channel arrival = none;
    /// In its subtree; linked to it; and in the parts of its subtree that hang on it alone.
    std::size_t hosts = 0;
    std::size_t own_hosts = 0;
    std::size_t hanging = 0;
    std::size_t largest_hanging = 0;
  };

  void search(NodeId root) {
    std::vector<NodeId> visited;
    std::vector<NodeId> stack;
    const auto enter = [&](NodeId node, Channel arrival) {
      const auto order = static_cast<std::uint32_t>(visited.size());
      states_[node] = {.order = order, .low = order, .arrival = arrival};
      visited.push_back(node);
      stack.push_back(node);
    };
    enter(root, none);
    while (!stack.empty()) {
      State& state = states_[stack.back()];
      const auto exits = fabric_.exits(stack.back());
      if (state.next_exit == exits.size()) {
        stack.pop_back();
        if (!stack.empty()) pass_up(state, states_[stack.back()]);
        continue;
      }
      const Exit& exit = exits[state.next_exit++];
      if (fabric_.is(exit.to, Role::host) && first_switch(exit.to) == (exit.channel ^ 1U)) {
        ++state.hosts;
        ++state.own_hosts;
      }
      if (!fabric_.is(exit.to, Role::network_switch) || exit.channel == (state.arrival ^ 1U))
        continue;
      if (states_[exit.to].order == none) {
        enter(exit.to, exit.channel);
      } else {
        state.low = std::min(state.low, states_[exit.to].order);
      }
    }
    for (const NodeId node : visited)
      judge(node, states_[root].hosts);
  }

  /// `none` for a host on several switches, which may have another way.
  Channel first_switch(NodeId host) const {
    Channel first = none;
    for (const Exit& exit : fabric_.exits(host)) {
      if (!fabric_.is(exit.to, Role::network_switch)) continue;
      if (first != none && fabric_.head(first) != exit.to) return none;
      if (first == none) first = exit.channel;
    }
    return first;
  }

  static void pass_up(const State& child, State& parent) {
    parent.hosts += child.hosts;
    parent.low = std::min(parent.low, child.low);
    if (child.low < parent.order) return;
    parent.hanging += child.hosts;
    parent.largest_hanging = std::max(parent.largest_hanging, child.hosts);
  }

  void judge(NodeId node, std::size_t all_hosts) {
    const State& state = states_[node];
    const Node& its = fabric_.nodes[node];
    const std::size_t others = all_hosts - state.own_hosts;
    if (const std::size_t cut_off =
            others - std::max(others - state.hanging, state.largest_hanging);
        cut_off > 0 && !its.is_assumed) {
      if (fabric_.knows_switches) {
        found_.faults.push_back(
            {"single-point-of-failure",
             fmt::format("Without {}, {} hosts lose the rest.", its.name, cut_off),
             {its.name}});
      } else {
        found_.unchecked.push_back(
            fmt::format("Whether {} is one switch, which all traffic of {} hosts depends on.",
                        its.name, cut_off));
      }
    }
    const std::size_t cut_off = std::min(state.hosts, all_hosts - state.hosts);
    if (state.arrival == none || state.low < state.order || cut_off == 0 || !fabric_.knows_cables)
      return;
    const Node& other = fabric_.nodes[fabric_.tail(state.arrival)];
    if (its.is_assumed || other.is_assumed) return;
    found_.faults.push_back(
        {"single-point-of-failure",
         fmt::format("Without the one cable from {} to {}, {} hosts lose the rest.", its.name,
                     other.name, cut_off),
         {its.name, other.name}});
  }

  const Fabric& fabric_;
  Inspection& found_;
  std::vector<State> states_;
};

}  // namespace

Inspection inspect(const Fabric& fabric) {
  Inspection found{.assumptions = fabric.assumptions};
  find_disconnected(fabric, found);
  if (fabric.knows_rates) {
    find_slow_links(fabric, found);
  } else {
    found.unchecked.emplace_back("Slow links: the file does not give every rate.");
  }
  if (fabric.knows_cables) {
    find_uneven_uplinks(fabric, found);
  } else {
    found.unchecked.emplace_back(
        "Uneven uplinks and single cables: the file does not count cables.");
  }
  const WeakPoints search(fabric, found);
  return found;
}

}  // namespace oarlock::fabric
