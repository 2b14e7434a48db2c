// Ranks sit where a map says, else where they were recorded, else in the hosts' order.
#include "fabric/traffic/scenario.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text/units.hpp"
#include "fabric/input/host_list.hpp"
#include "fabric/traffic/files.hpp"

namespace oarlock::fabric {
namespace {

std::size_t most_on_one(std::span<const NodeId> hosts) {
  std::unordered_map<NodeId, std::size_t> counts;
  std::size_t most = 1;
  for (const NodeId host : hosts)
    most = std::max(most, ++counts[host]);
  return most;
}

/// The most ranks on one of the hosts that the fabric knows; it may have lost some since.
std::size_t most_recorded_on_one(std::vector<std::string> recorded, const Names& names) {
  std::erase_if(recorded, [&](const std::string& host) { return names.find_hosts(host).empty(); });
  return most_on_one(hosts_named(names, recorded));
}

std::optional<NodeId> one_outside(std::set<NodeId> hosts, std::span<const NodeId> usable) {
  for (const NodeId host : usable)
    hosts.erase(host);
  return hosts.empty() ? std::nullopt : std::optional(*hosts.begin());
}

bool share_hosts(const std::vector<PlacedJob>& jobs) {
  std::unordered_map<NodeId, const PlacedJob*> owners;
  return jobs.size() > 1 && std::ranges::any_of(jobs, [&](const PlacedJob& job) {
           return std::ranges::any_of(job.hosts, [&](NodeId host) {
             return owners.emplace(host, &job).first->second != &job;
           });
         });
}

/// Whether a job with collectives has ranks on several hosts of a server without inner links.
bool needs_inner_links(const Fabric& fabric, const PlacedJob& job) {
  if (job.demand.collectives.empty()) return false;
  std::unordered_map<NodeId, NodeId> first_hosts;
  return std::ranges::any_of(locate(fabric, job.hosts), [&](const Location& location) {
    return location.lacks_inner_links &&
           first_hosts.try_emplace(location.server, location.host).first->second != location.host;
  });
}

auto order_of(const Connection& connection) {
  return std::uint64_t{connection.to} << 32U | connection.from;
}

}  // namespace

std::vector<NodeId> usable_hosts(const Fabric& fabric, const std::optional<std::string>& list) {
  std::vector<NodeId> hosts;
  if (!list) {
    // A host that has no working link is out of service.
    std::ranges::copy_if(fabric.hosts, std::back_inserter(hosts),
                         [&](NodeId host) { return !fabric.exits(host).empty(); });
    return hosts.empty() ? fabric.hosts : hosts;
  }
  const Names names(fabric);
  std::set<NodeId> seen;
  for (const std::string& name : expand_host_list(*list)) {
    std::ranges::copy_if(names.hosts(name), std::back_inserter(hosts),
                         [&](NodeId host) { return seen.insert(host).second; });
  }
  if (hosts.empty()) throw InputError("--hosts names no host");
  return hosts;
}

std::vector<NodeId> hosts_named(const Names& names, std::span<const std::string> hosts) {
  std::unordered_map<std::string_view, std::size_t> earlier;
  std::vector<NodeId> found;
  for (const std::string& name : hosts) {
    const auto own = names.hosts(name);
    found.push_back(own[earlier[name]++ % own.size()]);
  }
  return found;
}

Scenario::Scenario(const Fabric& fabric, const ScenarioOptions& options)
    : assumptions(fabric.assumptions) {
  if (options.traffic.empty())
    throw InputError("give --traffic, such as permutation:20MB or a traffic file");
  if (std::max(options.maps.size(), options.priorities.size()) > options.traffic.size())
    throw InputError("there are more of --map or --priority than of --traffic");
  std::optional<Names> names;
  if (!options.maps.empty() || std::ranges::any_of(options.traffic, [](const Source& source) {
        return source.text.has_value();
      }))
    names.emplace(fabric);
  const std::vector<NodeId> usable = usable_hosts(fabric, options.hosts);
  std::size_t each = options.ranks_per_host.value_or(1);
  if (usable.size() * each > most_ranks)
    throw_input_error("the hosts would have room for more than {} ranks", format_count(most_ranks));

  if (!options.hosts && usable.size() < fabric.hosts.size()) {
    assumptions.push_back(fmt::format("{} of the {} hosts have no working link, and get no ranks.",
                                      fabric.hosts.size() - usable.size(), fabric.hosts.size()));
  }

  std::vector<NodeId> unclaimed = usable;
  std::size_t next_slot = 0;
  for (const Source& source : options.traffic) {
    const std::size_t number = jobs.size();
    const bool has_map = number < options.maps.size();
    const auto map = has_map ? read_rank_map(options.maps[number]) : std::vector<std::string>();
    PlacedJob& job = jobs.emplace_back(PlacedJob{read_demand(
        source, static_cast<Rank>(map.empty() ? usable.size() * each : map.size()), fabric.gpus)});
    const Demand& demand = job.demand;
    if (number < options.priorities.size()) job.priority = options.priorities[number];
    for (const std::string& text : demand.assumptions) {
      if (std::ranges::count(assumptions, text) == 0) assumptions.push_back(text);
    }
    if (has_map && map.size() != demand.ranks)
      throw_input_error("{} has {} ranks, and the traffic {}", printable(options.maps[number].name),
                        map.size(), demand.ranks);
    const bool follows_recording = !demand.hosts.empty() && !options.ranks_per_host;
    const bool was_recorded_here =
        follows_recording && std::ranges::any_of(demand.hosts, [&](const std::string& host) {
          return !names->find_hosts(host).empty();
        });
    if (has_map || (was_recorded_here && !options.hosts)) {
      job.hosts = hosts_named(*names, has_map ? map : demand.hosts);
      if (!options.ranks_per_host) each = std::max(each, most_on_one(job.hosts));
      const std::set claimed(job.hosts.begin(), job.hosts.end());
      const std::optional<NodeId> barred = one_outside(claimed, usable);
      if (barred && options.hosts) {
        throw_input_error("{} has a rank on {}, which --hosts leaves out",
                          printable(options.maps[number].name), quote(fabric.nodes[*barred].name));
      }
      if (has_map || !barred) {
        std::erase_if(unclaimed, [&](NodeId host) { return claimed.contains(host); });
        continue;
      }
      job.hosts.clear();
      assumptions.push_back(fmt::format(
          "The traffic was recorded on {}, which has no working link, so its ranks take "
          "the other hosts in order, {} on each.",
          fabric.nodes[*barred].name, each));
    } else if (was_recorded_here) {
      each = std::max(each, most_recorded_on_one(demand.hosts, *names));
      if (each > 1) {
        assumptions.push_back(
            fmt::format("Each host takes {} ranks, as in the recording (--ranks-per-host).", each));
      }
    } else if (follows_recording) {
      each = std::max<std::size_t>(each, divide_up(demand.ranks, usable.size()));
      assumptions.push_back(
          fmt::format("The traffic was recorded on other hosts, so its ranks take the fabric's in "
                      "order, {} on each (--hosts, --ranks-per-host).",
                      each));
    }
    if (demand.ranks > usable.size() * each) {
      throw_input_error("{} has {} ranks, but the hosts have room for {}; give --ranks-per-host",
                        printable(source.name), demand.ranks, usable.size() * each);
    }
    const std::vector<NodeId>& open = demand.ranks <= unclaimed.size() * each ? unclaimed : usable;
    for (Rank rank = 0; rank < demand.ranks; ++rank)
      job.hosts.push_back(open[next_slot++ / each % open.size()]);
  }
  if (share_hosts(jobs)) assumptions.emplace_back("Some hosts have ranks of several jobs.");
  if (std::ranges::any_of(jobs, [&](const auto& job) { return needs_inner_links(fabric, job); })) {
    assumptions.emplace_back(
        "The fabric has no links inside its servers, so what a collective sends within a server "
        "takes no time.");
  }
  for (const PlacedJob& job : jobs) {
    if (!job.demand.work || !job.demand.work->peak_seconds || most_on_one(job.hosts) == 1) continue;
    throw InputError(
        "each host is one GPU, and a step of training needs one for each rank; if the hosts are "
        "machines, give --gpu h100:gpus=8 or the like instead of --ranks-per-host");
  }
  for (const NodeId host : usable) {
    if (slots.size() < 4 * most_ranks) slots.insert(slots.end(), each, host);
  }
}

void Scenario::require_an_allreduce() const {
  for (const PlacedJob& job : jobs) {
    const auto& collectives = job.demand.collectives;
    if (std::ranges::count(collectives, Operation::allreduce, &Collective::operation) > 0) return;
  }
  throw InputError("--algorithm needs traffic that has an allreduce");
}

std::vector<Connection> merge_connections(std::vector<Connection> connections) {
  std::ranges::sort(connections, {}, order_of);
  std::size_t kept = 0;
  for (const Connection& connection : connections) {
    if (kept > 0 && order_of(connections[kept - 1]) == order_of(connection)) {
      connections[kept - 1].bytes += connection.bytes;
      connections[kept - 1].is_striped |= connection.is_striped;
    } else if (connection.from != connection.to) {
      connections[kept++] = connection;
    }
  }
  connections.resize(kept);
  return connections;
}

TransferSchedule::TransferSchedule(const Fabric& fabric, std::span<const PlacedJob> jobs,
                                   std::optional<CollectiveAlgorithm> algorithm) {
  for (const PlacedJob& job : jobs) {
    const auto first = static_cast<std::uint32_t>(steps.size());
    for (Step& step : steps_of(job.demand, algorithm, locate(fabric, job.hosts), fabric.gpus)) {
      for (std::uint32_t& earlier : step.after)
        earlier += first;
      step.priority += std::int64_t{job.priority} << 32U;
      for (Transfer& transfer : step.transfers) {
        transfer = {job.hosts[transfer.from], job.hosts[transfer.to], transfer.bytes};
        connections.push_back(
            {transfer.from, transfer.to, transfer.bytes * step.repeats, step.is_striped});
      }
      steps.push_back(std::move(step));
    }
    check_transfers(static_cast<double>(connections.size()));
    job_ends.push_back(steps.size());
  }
  connections = merge_connections(std::move(connections));
}

std::size_t TransferSchedule::connection_of(const Transfer& transfer) const {
  const auto found =
      std::ranges::lower_bound(connections, order_of({transfer.from, transfer.to}), {}, order_of);
  return static_cast<std::size_t>(found - connections.begin());
}

}  // namespace oarlock::fabric
