// `oarlock fabric`.
#include "base/text/units.hpp"
#include "cli/commands.hpp"
#include "cli/fabric/fabric_verb.hpp"
#include "fabric/route/dependencies.hpp"
#include "fabric/simulate/study/knobs.hpp"
#include "fabric/traffic/files.hpp"

namespace oarlock::cli {
namespace {

void add_job_traffic_flags(Command command, FabricFlags& flags) {
  add_traffic_flags(command, flags);
  command.choice(
      "--algorithm", {fabric::algorithm_names.begin(), fabric::algorithm_names.end()},
      [&](std::size_t chosen) {
        flags.prediction.algorithm = static_cast<fabric::CollectiveAlgorithm>(chosen);
      },
      "For an allreduce (default: by its size, as NCCL or an MPI chooses)");
}

void add_hashing_flags(Command command, fabric::RoutingOptions& routes) {
  command.count("--seed", routes.seed, 0, ~std::uint64_t{0},
                "Of the switches' hashes (default: 1)");
  command.option(
      "--plan-from", "SIZE",
      [&](const std::string& size) {
        routes.least_planned_bytes = static_cast<double>(parse_size(size));
      },
      "A plan leaves smaller flows to ECMP (default: 100KB)");
}

void add_routing_flags(Command command, FabricFlags& flags) {
  fabric::PredictionOptions& options = flags.prediction;
  command.choice(
      "--routing", {fabric::routing_names.begin(), fabric::routing_names.end()},
      [&](std::size_t chosen) { options.routing = static_cast<fabric::Routing>(chosen); },
      "How paths are chosen (default: ecmp, or the routes or tables)");
  add_given_routes_flags(command, flags);
  command.count("--queue-pairs", options.routes.queue_pairs, 1, 128,
                "Under ECMP, the parts of a flow that are hashed apart (default: 1)");
  add_hashing_flags(command, options.routes);
}

void refuse_unused_routing(const fabric::PredictionOptions& options) {
  if (options.routes.plan &&
      options.routing.value_or(fabric::Routing::planned) != fabric::Routing::planned)
    throw InputError("--routes needs --routing planned");
  if (options.routes.queue_pairs > 1 && !options.compares &&
      options.routing.value_or(fabric::Routing::ecmp) != fabric::Routing::ecmp)
    throw InputError("--queue-pairs needs --routing ecmp");
}

void check_fabric(FabricFlags& flags, Console& console) {
  const fabric::PredictionOptions& options = flags.prediction;
  refuse_unused_routing(options);
  const fabric::Fabric network = flags.build();
  fabric::Inspection found = fabric::inspect(network);
  if (network.knows_rates)
    found.headroom = fabric::headrooms(network, fabric::packet_bytes_of(flags.packets));
  const bool has_routes = options.routes.plan || !network.forwarding.empty();
  if (!flags.scenario.traffic.empty() || options.routing || has_routes) {
    auto connections =
        flags.scenario.traffic.empty() && has_routes
            ? fabric::routed_connections(network, options.routes)
            : fabric::TransferSchedule(network, flags.scenario_on(network).jobs, options.algorithm)
                  .connections;
    const auto routing = options.routing.value_or(fabric::usual_routing(network, options.routes));
    std::ranges::move(fabric::remove_unroutable(network, connections, routing),
                      std::back_inserter(found.faults));
    std::ranges::move(fabric::buffer_cycles(network, connections, routing, options.routes, console),
                      std::back_inserter(found.faults));
    found.routes_checked = connections.size();
    fabric::note_unlisted(network, connections, options.routes, found.assumptions);
  } else {
    found.unchecked.emplace_back("Deadlock: give --traffic, --routes or --tables.");
  }
  flags.print(found);
}

void add_check_verb(Command parent) {
  auto [command, flags] =
      add_fabric_verb(parent, "check",
                      "Find lost hosts, weak links and routes that can deadlock; give the headroom",
                      "ibnetdiscover | oarlock fabric check -", check_fabric);
  add_job_traffic_flags(command, flags);
  add_routing_flags(command, flags);
  const fabric::Knob& mtu = fabric::knob_named("mtu");
  command.option(
      "--mtu", mtu.placeholder,
      [&mtu, &packets = flags.packets](const std::string& text) { mtu.set(packets, text); },
      mtu.help);
}

void place_job(FabricFlags& flags, Console& console) {
  if (flags.scenario.traffic.size() > 1)
    throw InputError("place takes one job; give each its own --hosts");
  const fabric::Fabric network = flags.build();
  const fabric::Scenario scenario = flags.scenario_on(network);
  const auto placement =
      fabric::place(network, scenario.jobs[0], scenario.slots, flags.prediction.algorithm, console);
  PlacementReport report{{}, placement.given, placement.placed, scenario.assumptions};
  if (placement.was_given_cut) {
    report.assumptions.emplace_back(
        "No path joins some of the given hosts, so those of one connected part, in order, count as "
        "given.");
  }
  std::string machines;
  for (const fabric::NodeId host : placement.hosts) {
    const fabric::Node& node = network.nodes[host];
    report.hosts.push_back(node.name);
    if (flags.second_output && node.server.empty() && node.name.find(' ') != std::string::npos)
      throw_input_error("--hostfile: {} names no machine; leave it out of --hosts",
                        quote(node.name));
    machines += (node.server.empty() ? node.name : node.server) + '\n';
  }
  flags.write(flags.output, [&] { return fabric::rank_map_text(report.hosts); });
  flags.write(flags.second_output, [&] { return machines; });
  flags.print(report);
}

void route_jobs(FabricFlags& flags, Console& console) {
  const fabric::Fabric network = flags.build();
  const fabric::PredictionOptions& options = flags.prediction;
  if (!network.has_fibres() &&
      (options.routes.within_seconds || options.routes.objective == fabric::Objective::power))
    throw InputError(
        "--objective and --within are for links that have a length, and there is none");
  fabric::RoutePlan plan(network, flags.scenario_on(network), options.algorithm, options.routes,
                         console, options.routing.value_or(fabric::Routing::planned));
  const fabric::RouteList list{network, plan.connections, plan.routes, plan.pinned,
                               options.routes.least_planned_bytes};
  if (flags.second_output && network.addresses.empty())
    plan.summary.assumptions.emplace_back(fabric::assumed_addresses);
  flags.write(flags.second_output, [&] { return list.policy_script(); });
  flags.write(flags.output, [&] { return list.json_text(); });
  flags.print(plan.summary);
}

void predict_jobs(FabricFlags& flags, Console& console) {
  refuse_unused_routing(flags.prediction);
  const fabric::Fabric network = flags.build();
  const auto prediction =
      fabric::predict(network, flags.scenario_on(network), flags.prediction, console);
  flags.print(prediction);
  std::fflush(stdout);
  if (prediction.routings.empty() && !flags.prediction.routing && !flags.json)
    console.note("oarlock: --compare-all also tries the other routings");
}

void add_predict_verb(Command parent) {
  auto [command, flags] =
      add_fabric_verb(parent, "predict", "Simulate how long traffic takes, flow by flow",
                      "oarlock fabric predict fat-tree:k=16 --traffic allreduce:1GB", predict_jobs);
  fabric::PredictionOptions& options = flags.prediction;
  add_job_traffic_flags(command, flags);
  add_priority_flag(command, flags);
  add_routing_flags(command, flags);
  command.option(
      "--mtu", "SIZE",
      [&options](const std::string& text) {
        fabric::Settings packets;
        fabric::knob_named("mtu").set(packets, text);
        options.mtu = packets.mtu;
      },
      "Also count the headers of packets with this much data (default: no headers)");
  command.flag("--compare-all", options.compares,
               "Compare routings and algorithms, however large it is");
}

}  // namespace

void add_fabric_command(Command program) {
  Command parent =
      program.subcommand("fabric", "Describe a network, fit a job to it, and predict its traffic",
                         "oarlock fabric show fat-tree:k=16");
  add_fabric_verb(
      parent, "show", "Give a fabric's counts, diameter, bisection and oversubscription",
      "oarlock fabric show dual-plane:pods=2", [](FabricFlags& flags, Console& console) {
        flags.print(fabric::measure(flags.build(), console));
      });
  add_check_verb(parent);

  auto [place, placing] = add_fabric_verb(
      parent, "place", "Choose hosts and map ranks, to lighten the busiest link",
      "oarlock fabric place topology.conf --traffic traffic.json --output map.json", place_job);
  add_job_traffic_flags(place, placing);
  place.text("-o,--output", "FILE", placing.output, "Write the rank map");
  place.text("--hostfile", "FILE", placing.second_output, "Write each rank's machine on a line");
  place.flag("--force", placing.force, "Replace files that Oarlock did not write");

  auto [route, routing] = add_fabric_verb(
      parent, "route", "Plan the path of every large flow",
      "oarlock fabric route fat-tree:k=8 --traffic permutation:20MB --fail core0 -o plan.json",
      route_jobs);
  add_job_traffic_flags(route, routing);
  add_hashing_flags(route, routing.prediction.routes);
  route.choice(
      "--routing", {"planned", "ecmp"},
      [&wanted = routing.prediction.routing](std::size_t chosen) {
        wanted = chosen == 0 ? fabric::Routing::planned : fabric::Routing::ecmp;
      },
      "With ecmp, only list the paths that hashing gives");
  fabric::RoutingOptions& routes = routing.prediction.routes;
  route.choice(
      "--objective", {"latency", "power"},
      [&](std::size_t chosen) { routes.objective = static_cast<fabric::Objective>(chosen); },
      "Between sites: what to keep low (default: latency)");
  route.option(
      "--within", "TIME",
      [&](const std::string& text) {
        routes.within_seconds = parse_latency(text);
        if (routes.within_seconds < 1e-9) throw InputError("it must be 1ns or more");
      },
      "Light enough wavelengths to send it in this time (default: the hosts')");
  route.text("-o,--output", "FILE", routing.output, "Write the plan as JSON");
  route.text("--script", "FILE", routing.second_output,
             "Write it as a script of Linux policy routes");
  route.flag("--force", routing.force, "Replace files that Oarlock did not write");

  add_predict_verb(parent);
  add_simulate_verb(parent);
  add_calibrate_verb(parent);
  add_layouts_verb(parent);
}

}  // namespace oarlock::cli
