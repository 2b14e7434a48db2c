// Divides the limits among a host's ranks.
#include "machine/limits/share.hpp"

#include <algorithm>
#include <limits>

#include "base/text/units.hpp"
#include "machine/limits/limits.hpp"

namespace oarlock::machine {
namespace {

constexpr std::uint64_t process_overhead_bytes = 32 * mebibyte;
/// A thread's stack, which ulimits count in full though little of it is touched.
constexpr std::uint64_t stack_bytes = 8 * mebibyte;
/// Threads and processes beside a rank's workers: MPI's own, and its launcher's.
constexpr std::uint64_t spare_tasks = 8;

std::uint64_t free_per_rank(const Capacity& limit, unsigned ranks) {
  return limit.scope == Scope::host ? limit.free / ranks : limit.free;
}

unsigned default_threads(const Limits& limits, unsigned ranks) {
  std::uint64_t threads = limits.usable_cpus(ranks);
  for (const Capacity& limit : limits.tasks) {
    // A worker may keep one more thread busy with its reads.
    const std::uint64_t free = free_per_rank(limit, ranks);
    threads = std::min(threads, (free - std::min(free, spare_tasks)) / 2);
  }
  for (const Capacity& limit : limits.memory) {
    if (limit.scope == Scope::process) threads = std::min(threads, limit.free / 4 / stack_bytes);
  }
  return std::max(1U, static_cast<unsigned>(threads));
}

/// Three quarters of what is free after the overhead. Under a limit so small that the overhead's
/// upper bound would swallow it, a quarter of what is free.
std::uint64_t default_budget(const Limits& limits, unsigned ranks, unsigned threads) {
  std::uint64_t budget = std::numeric_limits<std::uint64_t>::max();
  for (const Capacity& limit : limits.memory) {
    const std::uint64_t free = free_per_rank(limit, ranks);
    const std::uint64_t overhead =
        process_overhead_bytes + (limit.scope == Scope::process ? threads * stack_bytes : 0);
    budget = std::min(budget, std::max(free / 4, (free - std::min(free, overhead)) / 4 * 3));
  }
  return budget;
}

}  // namespace

Share share_of(const Limits& limits, const ShareRequest& request) {
  const unsigned ranks = std::max(request.ranks_on_host, 1U);
  const unsigned threads = request.threads.value_or(default_threads(limits, ranks));
  return {.threads = threads,
          .memory_bytes = request.memory_bytes ? *request.memory_bytes / ranks
                                               : default_budget(limits, ranks, threads)};
}

Share share_of_host(const ShareRequest& request) {
  return share_of(read_limits(System::current()), request);
}

}  // namespace oarlock::machine
