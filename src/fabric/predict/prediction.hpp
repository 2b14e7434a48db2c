// How long traffic takes on a fabric, and how other routings and algorithms would compare.
#pragma once

#include "fabric/route/hot_links.hpp"
#include "fabric/traffic/scenario.hpp"
#include "fabric/whole_bytes.hpp"

namespace oarlock::fabric {

struct PredictionOptions {
  /// Without one, it is ECMP or the fabric's tables, and the others are compared if that is quick.
  std::optional<Routing> routing;
  /// Without one, the same goes for the algorithms of an allreduce.
  std::optional<Algorithm> algorithm;
  /// Compares them however long it takes.
  bool compares = false;
  /// The data in a packet. Without it, headers take no time.
  std::optional<std::int64_t> mtu;
  RoutingOptions routes;
};

struct JobPrediction {
  double completion_seconds = 0;

  void fields(auto& field) { field("completion_seconds", completion_seconds); }
};

struct Prediction {
  double completion_seconds = 0;
  std::string routing;
  /// These two are of a lone collective.
  std::optional<std::string> algorithm;
  std::optional<double> bus_bytes_per_second;
  std::size_t connections = 0;
  double bytes = 0;
  std::vector<JobPrediction> jobs;
  std::vector<HotLink> hottest_links;
  /// Completion times by name; empty if they were not compared.
  std::map<std::string, double> routings;
  std::map<std::string, double> algorithms;
  std::optional<std::string> best_algorithm;
  std::vector<std::string> assumptions;

  void fields(auto& field) {
    field("completion_seconds", completion_seconds);
    field("routing", routing);
    field("algorithm", algorithm);
    field("bus_bytes_per_second", bus_bytes_per_second);
    field("connections", connections);
    field("bytes", whole_bytes(bytes));
    field("jobs", jobs);
    field("hottest_links", hottest_links);
    field("routings", routings);
    field("algorithms", algorithms);
    field("best_algorithm", best_algorithm);
    field("assumptions", assumptions);
  }
};

Prediction predict(const Fabric& fabric, const Scenario& scenario, const PredictionOptions& options,
                   Console& console);

}  // namespace oarlock::fabric
