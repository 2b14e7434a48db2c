// It follows the fabric's hierarchy down: the ranks are divided among the pods, each pod's among
// its leaves, and so on to the hosts.
#include "fabric/place/placement.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "fabric/place/bisection.hpp"
#include "fabric/place/refinement.hpp"
#include "fabric/route/sprayed_loads.hpp"
#include "fabric/survey/hierarchy.hpp"

namespace oarlock::fabric {
namespace {

using Slots = std::span<const NodeId>;

/// Edges that the refinement of one level may look at, over the whole job.
constexpr double refining_work = 1.2e8;

class Mapper {
 public:
  Mapper(const Hierarchy& hierarchy, const RankGraph& graph, Console& console)
      : hierarchy_(hierarchy),
        whole_(graph),
        hosts_(graph.size()),
        progress_(console, "placing", graph.size()) {}

  std::vector<NodeId> map(std::vector<NodeId> slots) {
    std::ranges::sort(slots,
                      [&](NodeId one, NodeId other) { return hierarchy_.precedes(one, other); });
    std::vector<NodeId> chosen;
    choose(slots, hierarchy_.levels.size(), whole_.size(), chosen);
    std::ranges::sort(chosen,
                      [&](NodeId one, NodeId other) { return hierarchy_.precedes(one, other); });
    assign(whole_, chosen, hierarchy_.levels.size());
    return std::move(hosts_);
  }

 private:
  std::vector<Slots> clusters_in(Slots slots, std::size_t level) const {
    const std::vector<NodeId>& cluster = hierarchy_.levels[level].cluster;
    std::vector<Slots> runs;
    while (!slots.empty()) {
      const auto end = std::ranges::find_if(
          slots, [&](NodeId slot) { return cluster[slot] != cluster[slots[0]]; });
      runs.emplace_back(slots.begin(), end);
      slots = {end, slots.end()};
    }
    return runs;
  }

  /// As few clusters as will do: the largest, until the smallest that holds the rest.
  void choose(Slots slots, std::size_t levels, std::size_t count,
              std::vector<NodeId>& chosen) const {
    if (levels == 0 || count == slots.size()) {
      std::ranges::copy(slots.first(count), std::back_inserter(chosen));
      return;
    }
    std::vector<Slots> clusters = clusters_in(slots, levels - 1);
    std::ranges::stable_sort(clusters, std::greater(), &Slots::size);
    auto next = clusters.begin();
    for (; next->size() < count; ++next) {
      std::ranges::copy(*next, std::back_inserter(chosen));
      count -= next->size();
    }
    const auto tightest = std::ranges::min_element(next, clusters.end(), {}, [&](Slots cluster) {
      return cluster.size() >= count ? cluster.size() : slots.size() + 1;
    });
    choose(*tightest, levels - 1, count, chosen);
  }

  void assign(const RankGraph& graph, Slots slots, std::size_t levels) {
    const std::vector<Slots> clusters =
        levels > 0 ? clusters_in(slots, levels - 1) : std::vector<Slots>();
    if (clusters.size() == 1) return assign(graph, slots, levels - 1);
    // One leaf's hosts are all alike. So are a server's GPUs, whose order keeps ranks on their
    // rails.
    if (levels == 0 || (levels == 1 && clusters.size() == slots.size())) {
      for (std::uint32_t vertex = 0; vertex < graph.size(); ++vertex)
        hosts_[graph.ranks[vertex]] = slots[vertex];
      return progress_.advance(graph.size());
    }
    const Hierarchy::Level& level = hierarchy_.levels[levels - 1];
    std::vector<std::size_t> sizes;
    std::vector<double> exit_rates;
    for (const Slots cluster : clusters) {
      sizes.push_back(cluster.size());
      exit_rates.push_back(level.exit_rate[level.cluster[cluster[0]]]);
    }
    std::vector<std::uint32_t> part_of = bisect_into(graph, sizes, whole_.edge_list.size());
    if (clusters.size() < slots.size())
      refine(graph, exit_rates, refining_work * graph.size() / whole_.size(), part_of);
    const std::vector<RankGraph> parts = graph.split(part_of, clusters.size());
    for (std::size_t part = 0; part < parts.size(); ++part)
      assign(parts[part], clusters[part], levels - 1);
  }

  const Hierarchy& hierarchy_;
  const RankGraph& whole_;
  std::vector<NodeId> hosts_;
  Progress progress_;
};

/// The collectives take the shapes that they would have on these hosts.
std::vector<Connection> connections_on(const Fabric& fabric, const Demand& demand,
                                       std::optional<CollectiveAlgorithm> algorithm, Slots hosts) {
  std::vector<Connection> connections;
  for (const Step& step : steps_of(demand, algorithm, locate(fabric, hosts), fabric.gpus)) {
    for (const Transfer& transfer : step.transfers)
      connections.push_back(
          {hosts[transfer.from], hosts[transfer.to], transfer.bytes * step.repeats});
  }
  return merge_connections(std::move(connections));
}

/// Rails and NCCL's algorithms are left out, since they would tie ranks to the servers that they
/// were given.
RankGraph graph_to_divide(const Fabric& fabric, const Demand& demand,
                          std::optional<CollectiveAlgorithm> algorithm, Slots hosts) {
  std::vector<Location> locations = locate(fabric, hosts);
  for (Location& location : locations) {
    location.server = none;
    location.lacks_inner_links = false;
  }
  if (fabric.gpus && algorithm != CollectiveAlgorithm::halving_doubling)
    algorithm = CollectiveAlgorithm::ring;
  return RankGraph::of(demand.ranks, steps_of(demand, algorithm, locations, std::nullopt));
}

LinkLoad link_load_of(Router& router, std::span<const Connection> connections) {
  const std::vector<double> loads = sprayed_loads(router, connections);
  const Fabric& fabric = router.fabric();
  LinkLoad link_load;
  for (Channel channel = 0; channel < loads.size(); ++channel) {
    const double seconds = loads[channel] / fabric.bytes_per_second(channel);
    link_load.busiest_link_seconds = std::max(link_load.busiest_link_seconds, seconds);
    link_load.link_seconds += seconds;
    if (!fabric.joins_switches(fabric.link_of(channel))) continue;
    link_load.busiest_uplink_seconds = std::max(link_load.busiest_uplink_seconds, seconds);
    link_load.uplink_bytes += loads[channel];
  }
  return link_load;
}

bool is_lighter(const LinkLoad& one, const LinkLoad& other) {
  for (const auto measure : {&LinkLoad::busiest_link_seconds, &LinkLoad::busiest_uplink_seconds,
                             &LinkLoad::uplink_bytes, &LinkLoad::link_seconds}) {
    // The shares of a route are single precision.
    if (std::abs(one.*measure - other.*measure) > 1e-6 * other.*measure)
      return one.*measure < other.*measure;
  }
  return false;
}

/// The first slots of the first part that has `count`; none if no part has. `part_of` gives
/// each node's connected part of the fabric.
std::vector<NodeId> first_in_one_part(Slots slots, std::size_t count,
                                      std::span<const NodeId> part_of) {
  std::map<NodeId, std::vector<NodeId>> parts;
  for (const NodeId slot : slots) {
    std::vector<NodeId>& part = parts[part_of[slot]];
    part.push_back(slot);
    if (part.size() == count) return std::move(part);
  }
  return {};
}

}  // namespace

Placement place(const Fabric& fabric, const PlacedJob& job, std::vector<NodeId> slots,
                std::optional<CollectiveAlgorithm> algorithm, Console& console) {
  if (slots.size() < job.demand.ranks)
    throw_input_error("the hosts have room for {} of the {} ranks", slots.size(), job.demand.ranks);
  const Hierarchy hierarchy(fabric);
  const std::vector<NodeId>& part_of = hierarchy.levels.back().cluster;
  Placement placement{.hosts = job.hosts};
  Router router(fabric);
  auto connections = connections_on(fabric, job.demand, algorithm, job.hosts);
  if (!all_have_paths(router, connections)) {
    if (auto joined = first_in_one_part(slots, job.demand.ranks, part_of); !joined.empty()) {
      placement = {.hosts = std::move(joined), .was_given_cut = true};
      connections = connections_on(fabric, job.demand, algorithm, placement.hosts);
    }
  }
  placement.given = placement.placed = link_load_of(router, connections);
  const RankGraph graph = graph_to_divide(fabric, job.demand, algorithm, placement.hosts);
  std::vector<NodeId> hosts = Mapper(hierarchy, graph, console).map(std::move(slots));
  connections = connections_on(fabric, job.demand, algorithm, hosts);
  if (!all_have_paths(router, connections)) return placement;
  if (const LinkLoad placed = link_load_of(router, connections);
      is_lighter(placed, placement.given)) {
    placement.hosts = std::move(hosts);
    placement.placed = placed;
  }
  return placement;
}

}  // namespace oarlock::fabric
