// The memory in which a rank's shim counts, and from which its meter reads. It is a mapped file,
// so the counts can be read while the rank runs, and after it has crashed. Both sides are of one
// build. Its size depends only on the number of ranks.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>

#include "calls.hpp"

namespace oarlock::profile::pmpi {

inline constexpr const char* ledger_name = "mpi";

using Counter = std::atomic<std::uint64_t>;

inline std::uint64_t nanoseconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

/// A clock that all of a host's processes share, and that costs a third of the system's.
inline std::uint64_t ticks_now() {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  return nanoseconds_on(CLOCK_MONOTONIC);
#endif
}

/// What a call's time counts as.
enum Account : unsigned { starting, waiting, filing, ending, accounts };

constexpr Account account_of(CallKind kind) {
  if (kind == CallKind::start) return starting;
  return kind == CallKind::end ? ending : kind == CallKind::file ? filing : waiting;
}

struct CallTotals {
  Counter calls;
  Counter ticks;
};

struct Peer {
  Counter sent_bytes;
  Counter messages;
  /// By MPI_Get.
  Counter fetched_bytes;
};

/// Ranks of the world, in steps of `stride`.
struct RankRun {
  std::int32_t first;
  std::int32_t count;
  std::int32_t stride;

  bool operator==(const RankRun&) const = default;
};

/// A stretch of MpiCounters::runs. It is empty for a group that did not fit.
struct Group {
  std::uint32_t first_run;
  std::uint32_t runs;

  bool operator==(const Group&) const = default;
};

struct CollectiveKey {
  Call call;
  Group group;
  /// In the world; -1 for none.
  std::int32_t root;
  /// Whether each member notes the bytes that it sent, which are among its peers' too. Otherwise
  /// only the first member notes the call.
  bool is_pairwise;
  /// The bytes; or, once the table is half full, the next power of two.
  std::uint64_t size;

  bool operator==(const CollectiveKey&) const = default;
};

struct CollectiveTotals {
  CollectiveKey key;
  /// 0 for a free entry.
  std::uint64_t calls;
  std::uint64_t bytes;
};

/// A Peer for each of `ranks` follows it.
struct MpiCounters {
  std::uint64_t ranks;

  /// These three are of the thread that started MPI, and of others if only one may call at a time.
  /// `entered` is 0 between calls.
  std::array<Counter, accounts> ticks;
  Counter entered;
  std::atomic<Account> entered_account;

  /// When MPI_Init returned.
  Counter joined;
  std::array<CallTotals, call_names.size()> calls;

  /// These are read only once the rank has stopped calling.
  std::array<CollectiveTotals, 1024> collectives;
  std::array<RankRun, 4096> runs;
  std::uint64_t unlisted_collectives;
  Counter intergroup_collectives;

  Peer* peers() { return reinterpret_cast<Peer*>(this + 1); }
  const Peer* peers() const { return reinterpret_cast<const Peer*>(this + 1); }
  static std::size_t bytes_for(std::size_t ranks) {
    return sizeof(MpiCounters) + ranks * sizeof(Peer);
  }
};

}  // namespace oarlock::profile::pmpi
