// Lays the workers evenly over a run of cores, and gives each its core's node.
#include "parallel/placement.hpp"

#include <sched.h>

#include <algorithm>
#include <map>

#include "machine/fields.hpp"

namespace oarlock::parallel {

ThreadPlacement place_workers(const machine::Topology& topology, const Cpus& allowed,
                              unsigned workers, machine::HostRank host, unsigned current_cpu) {
  ThreadPlacement placement;
  std::map<unsigned, unsigned> index_of_node;
  std::vector<unsigned> node_of_core;
  unsigned current_node = 0;
  for (const machine::Core& core : topology.cores) {
    Cpus usable;
    std::ranges::set_intersection(core.cpus, allowed, std::back_inserter(usable));
    if (usable.empty()) continue;
    const unsigned node = index_of_node.emplace(core.numa_node, index_of_node.size()).first->second;
    placement.nodes.resize(index_of_node.size());
    std::ranges::copy(usable, std::back_inserter(placement.nodes[node]));
    node_of_core.push_back(node);
    if (std::ranges::count(usable, current_cpu) > 0) current_node = node;
  }
  if (placement.nodes.size() < 2) return {};
  std::ranges::for_each(placement.nodes, std::ranges::sort);
  std::ranges::sort(node_of_core);

  const std::size_t cores = node_of_core.size();
  const auto current = std::ranges::equal_range(node_of_core, current_node);
  auto first = static_cast<std::size_t>(current.begin() - node_of_core.begin());
  std::size_t count = cores;
  if (host.ranks > 1 && std::size_t{workers} * host.ranks <= allowed.size()) {
    first = cores * host.rank / host.ranks;
    count = cores * (host.rank + 1) / host.ranks - first;
  } else if (host.ranks == 1 && workers <= current.size() / 2) {
    count = current.size();
  }
  for (unsigned worker = 0; worker < workers; ++worker) {
    placement.node_of.push_back(node_of_core[(first + count * worker / workers) % cores]);
  }
  return placement;
}

ThreadPlacement place_workers_here(const machine::System& system, unsigned workers) {
  if (machine::count_cpu_list(system.read("/sys/devices/system/node/has_cpu")) < 2) return {};
  return place_workers(machine::load_cores(), machine::allowed_cpus(), workers,
                       machine::announced_host_rank(system), static_cast<unsigned>(sched_getcpu()));
}

}  // namespace oarlock::parallel
