// Waits between polls, since the MPIs' own waits spin: with more ranks than free cores, each
// collective would then cost whole time slices.
#pragma once

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace oarlock::ranks {

inline constexpr std::chrono::nanoseconds shortest_nap = std::chrono::microseconds(50);
inline constexpr std::chrono::nanoseconds longest_nap = std::chrono::milliseconds(2);

/// Spins, then yields, then sleeps, by how long ago it was made.
class Backoff {
 public:
  using Clock = std::chrono::steady_clock;

  /// A wait that takes longer is for a busy rank, and sleeping leaves that the core and the quota.
  static constexpr auto yielding_time = std::chrono::milliseconds(2);

  /// Returns the time waited before this pause.
  Clock::duration pause(bool may_sleep = true) const {
    // About one message's way through shared memory, which a system call would lengthen.
    constexpr auto spinning_time = std::chrono::microseconds(3);
    const Clock::duration waited = Clock::now() - start_;
    if (waited > yielding_time && may_sleep) {
      std::this_thread::sleep_for(std::clamp(waited / 256, shortest_nap, longest_nap));
    } else if (waited > spinning_time) {
      sched_yield();
    }
    return waited;
  }

 private:
  Clock::time_point start_ = Clock::now();
};

}  // namespace oarlock::ranks
