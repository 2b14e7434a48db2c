// Jobs on a fabric: their traffic, and the host of each rank.
#pragma once

#include <algorithm>

#include "fabric/input/source.hpp"
#include "fabric/route/routes.hpp"
#include "fabric/traffic/collectives/collectives.hpp"

namespace oarlock::fabric {

struct ScenarioOptions {
  /// One for each job. The maps and priorities are those of the first jobs.
  std::vector<Source> traffic;
  std::vector<Source> maps;
  std::vector<unsigned> priorities;
  /// A host list: the hosts that may be used, in the order in which ranks fill them.
  std::optional<std::string> hosts;
  std::optional<unsigned> ranks_per_host;
};

struct PlacedJob {
  Demand demand;
  /// By rank.
  std::vector<NodeId> hosts;
  unsigned priority = 0;
};

struct Scenario {
  /// Without a map or recorded hosts, each job takes the slots after those of the one before, and
  /// goes on from the first when they run out. Throws InputError.
  Scenario(const Fabric& fabric, const ScenarioOptions& options);

  /// Throws InputError if a choice of algorithm would have no effect.
  void require_an_allreduce() const;

  bool has_collectives() const {
    return std::ranges::any_of(
        jobs, [](const PlacedJob& job) { return !job.demand.collectives.empty(); });
  }

  std::vector<PlacedJob> jobs;
  /// The hosts that may be used, each once for every rank that it may take.
  std::vector<NodeId> slots;
  std::vector<std::string> assumptions;
};

/// Those of a host list, or without one all that have a working link. Throws InputError.
std::vector<NodeId> usable_hosts(const Fabric& fabric, const std::optional<std::string>& list);

/// A machine's ranks take its adapters or GPUs in turn.
std::vector<NodeId> hosts_named(const Names& names, std::span<const std::string> hosts);

/// All the jobs' steps, with hosts in the place of ranks.
struct TransferSchedule {
  TransferSchedule(const Fabric& fabric, std::span<const PlacedJob> jobs,
                   std::optional<CollectiveAlgorithm> algorithm);

  /// The place in `connections` of two different hosts that a transfer has.
  std::size_t connection_of(const Transfer& transfer) const;

  std::vector<Step> steps;
  /// Where each job's steps end.
  std::vector<std::size_t> job_ends;
  std::vector<Connection> connections;
};

/// Puts them in order, adds up those of a pair, and drops those within a host.
std::vector<Connection> merge_connections(std::vector<Connection> connections);

}  // namespace oarlock::fabric
