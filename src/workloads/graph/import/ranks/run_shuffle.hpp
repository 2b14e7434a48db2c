// Carries sorted runs to the ranks that will merge them.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "graph/import/workspace.hpp"
#include "ranks/messages/exchange.hpp"

namespace oarlock::graph {

/// A sorted run falls into one piece for each rank, so nothing needs a buffer for each. Until
/// finish(), the ranks must not wait for each other in any other way. Thread-safe before that.
class RunShuffle {
 public:
  explicit RunShuffle(const ImportResources& space) : space_(space), exchange_(space.world) {}

  void send(unsigned to, std::span<const std::byte> run);
  /// The same for a run in the spill, which is then no longer the caller's.
  void send(unsigned to, store::Extent run);

  /// For a rank that works long without sending.
  void poll();

  /// Collective: the runs that this rank has been sent, in its spill.
  std::vector<store::Extent> finish();

 private:
  void keep(store::Extent run);
  void send_away(unsigned to, std::uint64_t bytes,
                 FunctionRef<void(std::uint64_t, std::span<std::byte>)> read);
  void receive(unsigned from, std::span<const std::byte> message);

  const ImportResources& space_;
  ranks::Exchange exchange_;
  std::atomic<std::uint64_t> sent_runs_ = 0;
  std::mutex mutex_;
  std::vector<store::Extent> runs_;
  /// By sender and number: a run's address, and the bytes that are still to come.
  std::map<std::pair<unsigned, std::uint64_t>, store::Extent> arriving_;
};

}  // namespace oarlock::graph
