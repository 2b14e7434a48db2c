// Divides a host's cores among ranks, each near its GPUs.
#pragma once

#include <string>
#include <vector>

#include "machine/hardware/topology.hpp"

namespace oarlock::machine {

struct RankNeeds {
  unsigned threads = 1;
  /// The NUMA nodes of its GPUs.
  std::vector<unsigned> near_nodes;
};

/// The CPUs of each rank, out of those `allowed`; none for a rank that is best left unbound.
///
/// Ranks that fill the allowed cores get cores of their own. Those that do not may share the host
/// with other jobs, which would pick the same cores, so they are only kept on their GPUs' nodes.
/// Memory follows, since Linux allocates on the node of the thread that first touches it.
std::vector<std::vector<unsigned>> plan_binding(const Topology& topology,
                                                const std::vector<unsigned>& allowed,
                                                const std::vector<RankNeeds>& demands);

/// Such as "0-3,8".
std::string format_cpu_list(const std::vector<unsigned>& cpus);

}  // namespace oarlock::machine
