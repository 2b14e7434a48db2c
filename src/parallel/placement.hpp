// Gives each worker one NUMA node. Its memory follows, since Linux puts a page on the node of
// the thread that first touches it.
#pragma once

#include <vector>

#include "machine/hardware/topology.hpp"
#include "machine/host_rank.hpp"

namespace oarlock::parallel {

using Cpus = std::vector<unsigned>;

struct ThreadPlacement {
  /// The allowed CPUs of each node that has some.
  std::vector<Cpus> nodes;
  /// An index into `nodes` for each worker; empty where there is no choice.
  std::vector<unsigned> node_of;

  const Cpus& cpus_of(unsigned worker) const { return nodes[node_of[worker]]; }
};

/// Neighbouring workers share a node, and worker 0 is the caller, now on `current_cpu`.
///
/// Ranks that share the allowed CPUs each take a part of them. A lone team stays on the caller's
/// node if it fills at most half of it. Any other is spread over all nodes, so that jobs which know
/// nothing of each other do not crowd onto one.
ThreadPlacement place_workers(const machine::Topology& topology, const Cpus& allowed,
                              unsigned workers, machine::HostRank host, unsigned current_cpu);

/// For this thread and host. It surveys the host only if that has several nodes.
ThreadPlacement place_workers_here(const machine::System& system, unsigned workers);

}  // namespace oarlock::parallel
