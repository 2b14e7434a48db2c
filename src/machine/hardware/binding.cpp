// Deals cores in the order of the topology, which keeps a rank's cores behind the same caches.
#include "machine/hardware/binding.hpp"

#include <algorithm>
#include <numeric>

namespace oarlock::machine {
namespace {

bool contains(const std::vector<unsigned>& numbers, unsigned number) {
  return std::ranges::find(numbers, number) != numbers.end();
}

std::vector<Core> allowed_cores(const Topology& topology, const std::vector<unsigned>& allowed) {
  std::vector<Core> cores = topology.cores;
  for (Core& core : cores) {
    std::erase_if(core.cpus, [&](unsigned cpu) { return !contains(allowed, cpu); });
  }
  std::erase_if(cores, [](const Core& core) { return core.cpus.empty(); });
  return cores;
}

std::vector<Core> hardware_threads_of(const std::vector<Core>& cores) {
  std::vector<Core> threads;
  for (const Core& core : cores) {
    for (const unsigned cpu : core.cpus) {
      threads.push_back({{cpu}, core.numa_node});
    }
  }
  return threads;
}

class Pool {
 public:
  Pool(std::vector<Core> units, std::size_t spare) : free_(std::move(units)), spare_(spare) {}

  std::size_t count_on(const std::vector<unsigned>& nodes) const {
    return std::ranges::count_if(free_,
                                 [&](const Core& unit) { return contains(nodes, unit.numa_node); });
  }

  /// Takes those on `nodes` first.
  std::vector<unsigned> take(std::size_t count, const std::vector<unsigned>& nodes) {
    // The end of a node goes unused, if that can be afforded, so that the rank does not span two.
    const std::size_t on_first_node = count_on({free_.front().numa_node});
    if (nodes.empty() && on_first_node < count && on_first_node <= spare_) {
      spare_ -= on_first_node;
      std::erase_if(free_, [node = free_.front().numa_node](const Core& unit) {
        return unit.numa_node == node;
      });
    }
    std::vector<unsigned> cpus;
    for (; count > 0; --count) {
      auto unit = std::ranges::find_if(
          free_, [&](const Core& candidate) { return contains(nodes, candidate.numa_node); });
      if (unit == free_.end()) unit = free_.begin();
      cpus.insert(cpus.end(), unit->cpus.begin(), unit->cpus.end());
      free_.erase(unit);
    }
    std::ranges::sort(cpus);
    return cpus;
  }

 private:
  std::vector<Core> free_;
  std::size_t spare_;
};

std::vector<unsigned> cpus_near(const RankNeeds& demand, const std::vector<Core>& cores,
                                const std::vector<RankNeeds>& all) {
  std::vector<unsigned> cpus;
  for (const Core& thread : hardware_threads_of(cores)) {
    if (contains(demand.near_nodes, thread.numa_node)) cpus.push_back(thread.cpus[0]);
  }
  std::size_t wanted = 0;
  for (const RankNeeds& other : all) {
    if (other.near_nodes == demand.near_nodes) wanted += other.threads;
  }
  std::ranges::sort(cpus);
  return wanted <= cpus.size() ? cpus : std::vector<unsigned>();
}

}  // namespace

std::vector<std::vector<unsigned>> plan_binding(const Topology& topology,
                                                const std::vector<unsigned>& allowed,
                                                const std::vector<RankNeeds>& demands) {
  const std::size_t ranks = demands.size();
  std::vector<std::vector<unsigned>> plan(ranks);
  const std::vector<Core> cores = allowed_cores(topology, allowed);
  const std::vector<Core> hardware_threads = hardware_threads_of(cores);
  if (ranks == 0) return plan;
  const std::size_t threads = std::ranges::max(demands, {}, &RankNeeds::threads).threads;
  if (ranks * threads > hardware_threads.size()) return plan;
  if (threads < cores.size() / ranks) {
    std::ranges::transform(demands, plan.begin(), [&](const RankNeeds& demand) {
      return cpus_near(demand, cores, demands);
    });
    return plan;
  }

  const auto width = [](const Core& core) { return core.cpus.size(); };
  const bool whole_cores =
      cores.size() / ranks * width(std::ranges::min(cores, {}, width)) >= threads;
  const std::vector<Core>& units = whole_cores ? cores : hardware_threads;
  const std::size_t each = units.size() / ranks;
  Pool pool(units, units.size() % ranks);
  // Those whose GPUs have cores left nearby go first, so that no others take those.
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const std::vector<unsigned>& nodes = demands[rank].near_nodes;
    if (pool.count_on(nodes) >= each) plan[rank] = pool.take(each, nodes);
  }
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    if (plan[rank].empty()) plan[rank] = pool.take(each, demands[rank].near_nodes);
  }
  return plan;
}

std::string format_cpu_list(const std::vector<unsigned>& cpus) {
  std::string list;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) {
      ++last;
    }
    list += (first > 0 ? "," : "") + std::to_string(cpus[first]);
    if (last > first) list += "-" + std::to_string(cpus[last]);
  }
  return list;
}

}  // namespace oarlock::machine
