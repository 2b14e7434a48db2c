// Routings are compared under one algorithm, and algorithms under one routing.
#include "fabric/predict/prediction.hpp"

#include <algorithm>

#include "fabric/predict/simulation.hpp"
#include "fabric/route/pinned.hpp"
#include "fabric/traffic/collectives/nccl.hpp"

namespace oarlock::fabric {
namespace {

/// Up to these, a comparison takes a few seconds at most.
constexpr std::size_t quick_connections = 4096;
constexpr std::size_t quick_ranks = 16384;
constexpr std::size_t shown_links = 5;

template <class Names, class Choice>
std::string name_in(const Names& names, Choice choice) {
  return std::string(names.at(static_cast<std::size_t>(choice)));
}

}  // namespace

StepPrediction::StepPrediction(const StepWork& work, double completion_seconds)
    : step_seconds(completion_seconds / work.steps),
      compute_seconds(work.compute_seconds),
      bubble_seconds(work.bubble_seconds),
      exposed_communication_seconds(step_seconds - compute_seconds - bubble_seconds),
      utilisation(step_seconds > 0 ? compute_seconds / step_seconds : 0),
      recorded_step_seconds(work.recorded_seconds) {
  // The sum of many phases has rounding errors.
  if (exposed_communication_seconds < 1e-9 * step_seconds) exposed_communication_seconds = 0;
  if (work.peak_seconds) model_flops_utilisation = *work.peak_seconds / step_seconds;
  if (work.memory_bytes) memory_bytes = whole_bytes(*work.memory_bytes);
}

double predict_seconds(Router& router, const PlacedJob& job, const RoutingOptions& options) {
  const Fabric& fabric = router.fabric();
  const TransferSchedule schedule(fabric, {&job, 1}, std::nullopt);
  Console silent;
  const Routes routes =
      find_routes(router, schedule.connections, usual_routing(fabric, options), options, silent);
  return simulate_flows(fabric, schedule, routes, silent)[0];
}

Prediction predict(const Fabric& fabric, const Scenario& scenario, const PredictionOptions& options,
                   Console& console) {
  Router router(fabric);
  const Routing routing = options.routing.value_or(usual_routing(fabric, options.routes));
  const TransferSchedule schedule(fabric, scenario.jobs, options.algorithm);
  Prediction prediction{.routing = name_in(routing_names, routing),
                        .connections = schedule.connections.size(),
                        .assumptions = scenario.assumptions};
  if (std::ranges::any_of(fabric.links, [](const Link& link) { return link.error_rate > 0; })) {
    prediction.assumptions.emplace_back(
        "Links lose nothing here; oarlock fabric simulate uses their error rates.");
  }
  if (fabric.gpus && scenario.has_collectives())
    prediction.assumptions.push_back(nccl_assumption(*fabric.gpus));
  note_unlisted(fabric, schedule.connections, options.routes, prediction.assumptions);
  {
    const Routes routes =
        find_routes(router, schedule.connections, routing, options.routes, console);
    for (const double its : simulate_flows(fabric, schedule, routes, console, options.mtu)) {
      const std::optional<StepWork>& work = scenario.jobs[prediction.jobs.size()].demand.work;
      prediction.jobs.push_back({its});
      if (work) prediction.jobs.back().training.emplace(*work, its);
      prediction.completion_seconds = std::max(prediction.completion_seconds, its);
    }
    prediction.hottest_links = hottest_links(fabric, schedule.connections, routes, shown_links);
  }
  const double seconds = prediction.completion_seconds;
  for (const Connection& connection : schedule.connections)
    prediction.bytes += connection.bytes;
  const auto seconds_of = [&](const TransferSchedule& other, Routing way) {
    const Routes routes = find_routes(router, other.connections, way, options.routes, console);
    return std::ranges::max(simulate_flows(fabric, other, routes, console, options.mtu));
  };

  if (options.compares || (!options.routing && schedule.connections.size() <= quick_connections)) {
    for (const Routing other : {Routing::ecmp, Routing::spray, Routing::planned, Routing::tables}) {
      if (other == Routing::tables && routing != other) continue;
      prediction.routings[name_in(routing_names, other)] =
          other == routing ? seconds : seconds_of(schedule, other);
    }
  }

  const Demand& demand = scenario.jobs[0].demand;
  if (scenario.jobs.size() > 1 || !demand.flows.empty() || demand.collectives.size() != 1 ||
      !demand.phases.empty() || seconds == 0)
    return prediction;
  const Collective& collective = demand.collectives[0];
  prediction.bus_bytes_per_second =
      bus_factor(collective) * collective.bytes * collective.repeats / seconds;
  const std::vector<Location> locations = locate(fabric, scenario.jobs[0].hosts);
  const bool is_allreduce = collective.operation == Operation::allreduce;
  std::optional<CollectiveAlgorithm> algorithm = options.algorithm;
  std::vector others{CollectiveAlgorithm::ring, CollectiveAlgorithm::tree,
                     CollectiveAlgorithm::halving_doubling, CollectiveAlgorithm::hierarchical};
  if (fabric.gpus) {
    const Communicator group(*fabric.gpus, collective.members, locations);
    const auto plan_of = [&](CollectiveAlgorithm one) {
      return group.plan(collective.operation, collective.bytes, one);
    };
    if (!algorithm) algorithm = group.plan(collective.operation, collective.bytes).algorithm;
    if (const auto plan = plan_of(*algorithm))
      prediction.protocol = name_in(protocol_names, plan->protocol);
    others = {CollectiveAlgorithm::ring, CollectiveAlgorithm::tree, CollectiveAlgorithm::nvls,
              CollectiveAlgorithm::nvls_tree, CollectiveAlgorithm::sharp};
    std::erase_if(others, [&](CollectiveAlgorithm one) { return !plan_of(one); });
    if (std::ranges::count(others, *algorithm) == 0) others.push_back(*algorithm);
  } else if (is_allreduce && !algorithm) {
    algorithm = usual_algorithm(collective, locations);
  }
  if (algorithm) prediction.algorithm = name_of(*algorithm);
  if (!is_allreduce || (!options.compares && (options.algorithm || demand.ranks > quick_ranks)))
    return prediction;
  double least = 0;
  for (const CollectiveAlgorithm other : others) {
    double its = seconds;
    if (other != algorithm) {
      const TransferSchedule alternative(fabric, scenario.jobs, other);
      // Rings pass round a GPU that has no adapter, where another algorithm may have no path.
      if (!all_have_paths(router, alternative.connections)) continue;
      its = seconds_of(alternative, routing);
    }
    prediction.algorithms[name_in(algorithm_names, other)] = its;
    if (prediction.best_algorithm && its >= least * (1 - 1e-9)) continue;
    prediction.best_algorithm = name_in(algorithm_names, other);
    least = its;
  }
  return prediction;
}

}  // namespace oarlock::fabric
