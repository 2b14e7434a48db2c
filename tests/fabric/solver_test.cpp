// The simulator, the planner and the placement, against plain references and closed forms.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "base/error.hpp"
#include "fabric/describe/description.hpp"
#include "fabric/place/placement.hpp"
#include "fabric/predict/prediction.hpp"
#include "fabric/predict/simulation.hpp"
#include "fabric/route/planning/plan.hpp"
#include "fabric/route/sprayed_loads.hpp"

namespace oarlock::fabric {
namespace {

Fabric built(const std::string& spec, std::vector<std::string> failed = {}) {
  return build_fabric({.source = {spec}, .failed = std::move(failed)});
}

Scenario with_traffic(const Fabric& fabric, const std::string& pattern) {
  return {fabric, {.traffic = {{pattern}}}};
}

std::string any_fabric() {
  return *rc::gen::element<std::string>(
      "fat-tree:k=4", "fat-tree:k=4,oversubscription=2,uplink-rate=100Gbps",
      "leaf-spine:leaves=3,spines=2,hosts-per-leaf=4,uplinks=2",
      "rail:servers=5,gpus=2,servers-per-block=2,blocks-per-pod=2",
      "dual-plane:pods=2,segments=2,servers-per-segment=2,gpus=2,spines=2,core-uplinks=2",
      "rail-only:domains=3,gpus=4", "dragonfly:ports=4",
      "dragonfly-plus:groups=3,leaves=2,hosts-per-leaf=2", "torus:size=4x3x2");
}

PlacedJob any_flows(const Fabric& fabric, bool varies_times) {
  PlacedJob job{{static_cast<Rank>(fabric.hosts.size())}, fabric.hosts};
  const auto pick = [](Rank end) { return *rc::gen::resize(100, rc::gen::inRange<Rank>(0, end)); };
  for (Rank flow = pick(40) + 1; flow > 0; --flow) {
    const Rank from = pick(job.demand.ranks);
    Step& step = job.demand.flows.emplace_back(
        Step{{{from, (from + 1 + pick(job.demand.ranks - 1)) % job.demand.ranks,
               1e6 * (pick(50) + 1)}}});
    if (!varies_times) continue;
    step.start_seconds = 1e-4 * pick(5);
    step.priority = pick(2);
  }
  return job;
}

/// From scratch at every event, by raising all the rates of a class together.
class PlainSimulation {
 public:
  PlainSimulation(const Fabric& fabric, const TransferSchedule& schedule, const Routes& routes)
      : fabric_(fabric) {
    for (const Step& step : schedule.steps) {
      for (const Transfer& transfer : step.transfers) {
        const std::size_t route = schedule.connection_of(transfer);
        flows_.push_back({routes.uses(route), transfer.bytes, step.start_seconds,
                          routes.latency_seconds[route], step.priority});
      }
    }
  }

  double run() {
    double end = 0;
    for (double now = 0; !flows_.empty();) {
      spare_.clear();
      for (Channel channel = 0; channel < 2 * fabric_.links.size(); ++channel)
        spare_.push_back(fabric_.bytes_per_second(channel));
      for (const std::int64_t priority : {1, 0})
        raise_rates(priority, now);
      double next = 1e99;
      for (const Flow& flow : flows_)
        next = std::min(
            next, flow.start > now ? flow.start : now + flow.bytes / std::max(flow.rate, 1e-9));
      for (Flow& flow : flows_) {
        flow.bytes -= flow.rate * (next - now);
        if (flow.bytes < 1e-2) end = std::max(end, next + flow.latency);
      }
      std::erase_if(flows_, [](const Flow& flow) { return flow.bytes < 1e-2; });
      now = next;
    }
    return end;
  }

 private:
  struct Flow {
    std::span<const Use> uses;
    double bytes;
    double start;
    double latency;
    std::int64_t priority;
    double rate = 0;
  };

  void raise_rates(std::int64_t priority, double now) {
    std::vector<Flow*> rising;
    for (Flow& flow : flows_) {
      if (flow.priority == priority && flow.start <= now) rising.emplace_back(&flow)->rate = 0;
    }
    while (!rising.empty()) {
      std::vector<double> weights(spare_.size());
      for (const Flow* flow : rising) {
        for (const Use& use : flow->uses)
          weights[use.channel] += use.share;
      }
      double more = 1e99;
      for (std::size_t at = 0; at < weights.size(); ++at)
        more = weights[at] > 0 ? std::min(more, spare_[at] / weights[at]) : more;
      for (std::size_t at = 0; at < weights.size(); ++at)
        spare_[at] = std::max(spare_[at] - more * weights[at], 0.0);
      std::erase_if(rising, [&](Flow* flow) {
        flow->rate += more;
        return std::ranges::any_of(flow->uses,
                                   [&](const Use& use) { return spare_[use.channel] < 1; });
      });
    }
  }

  const Fabric& fabric_;
  std::vector<Flow> flows_;
  std::vector<double> spare_;
};

/// The simulator's time over the plain one's.
double against_plain(const Fabric& fabric, const PlacedJob& job, Routing routing) {
  Console silence;
  Router router(fabric);
  const TransferSchedule schedule(fabric, {&job, 1}, std::nullopt);
  const Routes routes = find_routes(router, schedule.connections, routing, {}, silence);
  return simulate_flows(fabric, schedule, routes, silence)[0] /
         PlainSimulation(fabric, schedule, routes).run();
}

RC_GTEST_PROP(Simulations, AgreeWithSolvingFromScratch, ()) {
  const Fabric fabric = built(any_fabric());
  const Routing routing = *rc::gen::element(Routing::ecmp, Routing::spray, Routing::planned);
  RC_ASSERT(std::abs(against_plain(fabric, any_flows(fabric, true), routing) - 1) < 1e-6);
}

TEST(Simulations, LoseUnderHalfAPercentByGatheringChanges) {
  const Fabric fabric = built("leaf-spine:leaves=4,spines=2,hosts-per-leaf=7");
  PlacedJob job{{28, {}, {{}}}, fabric.hosts};
  for (Rank pair = 0; pair < 28 * 28; ++pair) {
    if (pair / 28 != pair % 28)
      job.demand.flows[0].transfers.push_back({pair / 28, pair % 28, 1e5 * (1 + pair * 7919 % 97)});
  }
  EXPECT_NEAR(against_plain(fabric, job, Routing::ecmp), 1, 0.005);
}

RC_GTEST_PROP(Paths, AreShortestAndAvoidWhatHasFailed, ()) {
  Fabric fabric = built(any_fabric());
  Link& link =
      fabric.links[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, fabric.links.size()))];
  link.is_down = fabric.joins_switches(link);
  fabric.finish();
  const PlacedJob job = any_flows(fabric, false);
  const std::vector<Connection> connections =
      TransferSchedule(fabric, {&job, 1}, std::nullopt).connections;
  Console silence;
  Router router(fabric);
  const Routes routes = find_routes(
      router, connections, *rc::gen::element(Routing::ecmp, Routing::planned), {}, silence);
  for (std::size_t at = 0; at < connections.size(); ++at) {
    NodeId node = connections[at].from;
    bool has_nvlink = false;
    for (const Use& use : routes.uses(at)) {
      RC_ASSERT(fabric.tail(use.channel) == node && !fabric.link_of(use.channel).is_down);
      has_nvlink |= fabric.is_nvlink(fabric.link_of(use.channel));
      node = fabric.head(use.channel);
    }
    RC_ASSERT(node == connections[at].to);
    std::map<NodeId, std::size_t> hops{{node, 0}};
    for (std::vector<NodeId> reached{node}; !reached.empty(); reached.erase(reached.begin())) {
      for (const Exit& exit : fabric.exits(reached[0])) {
        if (hops.emplace(exit.to, hops[reached[0]] + 1).second &&
            fabric.is(exit.to, Role::network_switch))
          reached.push_back(exit.to);
      }
    }
    if (!has_nvlink) RC_ASSERT(routes.uses(at).size() == hops.at(connections[at].from));
  }
}

RC_GTEST_PROP(Plans, GiveEachFlowOfAPermutationOnAFullClosItsOwnLinks, ()) {
  const Fabric fabric = built(
      *rc::gen::element<std::string>("fat-tree:k=4", "fat-tree:k=6", "fat-tree:k=8",
                                     "leaf-spine:leaves=7,spines=3,hosts-per-leaf=6,uplinks=2"));
  Console silence;
  const auto pattern =
      fmt::format("permutation:1MB,seed={}", *rc::gen::resize(100, rc::gen::inRange(1, 1000000)));
  const RoutePlan plan(fabric, with_traffic(fabric, pattern), std::nullopt, {}, silence);
  std::vector<int> flows(2 * fabric.links.size());
  for (const Use& use : plan.routes.use_list)
    RC_ASSERT(++flows[use.channel] == 1);
}

TEST(Plans, SpreadTheFlowsOfAFailedSpineOverTheOthers) {
  const Fabric fabric = built("leaf-spine:leaves=2,spines=4,hosts-per-leaf=12", {"spine1"});
  PlacedJob job{{24, {}, {{}}}, fabric.hosts};
  for (Rank rank = 0; rank < 24; ++rank)
    job.demand.flows[0].transfers.push_back({rank, (rank + 12) % 24, 1e6});
  Scenario scenario = with_traffic(fabric, "ring:1");
  scenario.jobs = {job};
  Console silence;
  EXPECT_EQ(RoutePlan(fabric, scenario, std::nullopt, {}, silence).summary.most_sharing, 4);
}

TEST(Collectives, TakeTheirClosedFormsOnOneSwitch) {
  constexpr double rate = 1e9;
  constexpr double latency = 2e-6;
  constexpr double size = 1e6;
  const auto seconds_of = [](int ranks, const std::string& kind,
                             CollectiveAlgorithm algorithm = CollectiveAlgorithm::ring) {
    const Fabric fabric =
        built(fmt::format("leaf-spine:leaves=1,spines=1,hosts-per-leaf={},rate=8Gbps", ranks));
    Console silence;
    return predict(fabric, with_traffic(fabric, kind + ":1MB"), {Routing::ecmp, algorithm}, silence)
        .completion_seconds;
  };
  constexpr double error = 1e-12;
  EXPECT_NEAR(seconds_of(12, "allreduce"), 2 * 11 * (latency + size / 12 / rate), error);
  EXPECT_NEAR(seconds_of(12, "allreduce", CollectiveAlgorithm::tree),
              2 * 4 * (latency + size / rate), error);
  const double halving = 2 * (3 * latency + size * 7 / 8 / rate);
  EXPECT_NEAR(seconds_of(8, "allreduce", CollectiveAlgorithm::halving_doubling), halving, error);
  EXPECT_NEAR(seconds_of(11, "allreduce", CollectiveAlgorithm::halving_doubling),
              halving + 2 * (latency + size / rate), error);
  EXPECT_NEAR(seconds_of(12, "allgather"), 11 * (latency + size / 12 / rate), error);
  EXPECT_NEAR(seconds_of(12, "alltoall"), latency + size * 11 / 12 / rate, error);
  EXPECT_NEAR(seconds_of(12, "broadcast"), 4 * (latency + size / rate), error);
  EXPECT_NEAR(seconds_of(12, "incast"), latency + 11 * size / rate, error);
}

TEST(Collectives, AHierarchicalAllreduceSendsEachRailItsShare) {
  const Fabric fabric =
      built("rail-only:domains=4,gpus=8,rate=8Gbps,nvlink-rate=80Gbps,latency=0,gpu=none");
  Console silence;
  const Prediction prediction = predict(fabric, with_traffic(fabric, "allreduce:1GB"), {}, silence);
  EXPECT_NEAR(prediction.algorithms.at("hierarchical"), 2 * 7.0 / 8 / 10 + 2 * 3.0 / 4 / 8, 1e-9);
  EXPECT_LE(prediction.algorithms.at(prediction.best_algorithm.value()),
            prediction.algorithms.at("hierarchical"));
}

RC_GTEST_PROP(Placements, UseEachSlotOnceAndAreNeverWorse, ()) {
  const Fabric fabric = built(any_fabric());
  const PlacedJob job = any_flows(fabric, false);
  std::vector<NodeId> slots = fabric.hosts;
  const int each = *rc::gen::inRange(1, 3);
  if (each == 2) slots.insert(slots.end(), fabric.hosts.begin(), fabric.hosts.end());
  Console silence;
  PlacedJob placed = job;
  placed.hosts = place(fabric, job, slots, std::nullopt, silence).hosts;
  for (const NodeId host : placed.hosts)
    RC_ASSERT(std::ranges::count(placed.hosts, host) <= each);
  const auto busiest = [&](const PlacedJob& one) {
    Router router(fabric);
    const auto connections = TransferSchedule(fabric, {&one, 1}, std::nullopt).connections;
    const auto links = hottest_links(
        fabric, connections, find_routes(router, connections, Routing::spray, {}, silence), 1);
    return links.empty() ? 0 : links[0].seconds;
  };
  RC_ASSERT(busiest(placed) <= busiest(job) * (1 + 1e-5));
}

RC_GTEST_PROP(SprayedLoads, AreThoseOfEachFlowSprayedAlone, ()) {
  const Fabric fabric = built(any_fabric());
  std::vector<Connection> connections;
  for (const Step& step : any_flows(fabric, false).demand.flows) {
    const Transfer& flow = step.transfers[0];
    connections.push_back({fabric.hosts[flow.from], fabric.hosts[flow.to], flow.bytes});
  }
  connections = merge_connections(std::move(connections));
  Router router(fabric);
  Console console;
  const std::vector<double> expected =
      loads_of(fabric, connections, find_routes(router, connections, Routing::spray, {}, console));
  const std::vector<double> found = sprayed_loads(router, connections);
  for (std::size_t channel = 0; channel < expected.size(); ++channel)
    RC_ASSERT(std::abs(found[channel] - expected[channel]) <= 1e-6 * expected[channel]);
}

}  // namespace
}  // namespace oarlock::fabric
