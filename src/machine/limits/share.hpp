// What one process of a job may use of this host.
#pragma once

#include <cstdint>
#include <optional>

namespace oarlock::machine {

/// What the user asked for; the machine decides the rest.
struct ShareRequest {
  unsigned ranks_on_host = 1;
  /// Per rank.
  std::optional<unsigned> threads;
  /// For the whole host.
  std::optional<std::uint64_t> memory_bytes;
};

/// Memory is per rank. Ranks measure what is free at different moments, so their default budgets
/// can differ a little.
struct Share {
  unsigned threads = 1;
  std::uint64_t memory_bytes = 0;
};

/// Divides the usable CPUs and the budget among a host's ranks. The default budget is a safe part
/// of what is free under the limits, less each process's fixed overhead.
Share share_of_host(const ShareRequest& request);

struct Limits;

/// The same, under given limits.
Share share_of(const Limits& limits, const ShareRequest& request);

}  // namespace oarlock::machine
