// A team of threads, and loops on it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/function_ref.hpp"
#include "base/units.hpp"

namespace oarlock::parallel {

/// Deals the numbers below a count to whichever thread asks next.
class alignas(64) Dealer {
 public:
  explicit Dealer(std::uint64_t count) : count_(count) {}

  std::optional<std::uint64_t> next() {
    const std::uint64_t number = next_.fetch_add(1, std::memory_order_relaxed);
    return number < count_ ? std::optional(number) : std::nullopt;
  }

  /// Deals no more, so that the other threads end soon after one has failed.
  void stop() { next_.store(count_, std::memory_order_relaxed); }

 private:
  std::uint64_t count_;
  std::atomic<std::uint64_t> next_ = 0;
};

/// Deals each worker the numbers of a region of its own, in order, and then what is left of the
/// others'. Neighbouring chunks often touch the same memory, and so stay on one core.
class RegionDealer {
 public:
  RegionDealer(std::uint64_t count, unsigned workers);

  /// `worker` is the caller's own number, below both the count and the workers.
  std::optional<std::uint64_t> next(unsigned worker);
  void stop();

 private:
  struct alignas(64) Region {
    std::atomic<std::uint64_t> next;
    std::uint64_t end;
    /// How many regions its worker has found empty.
    std::size_t emptied;
  };
  std::vector<Region> regions_;
};

/// One loop runs at a time, started from outside any other. A body gets a worker number below
/// count() that no concurrent body has, to index state of its own. The first exception that a body
/// throws reaches the caller once the running bodies have ended.
class Workers {
 public:
  explicit Workers(unsigned count);
  ~Workers();

  unsigned count() const { return count_; }

  /// Calls `body(worker)` once for each of the first `min(wanted, count())` workers. The caller
  /// takes those that no thread has claimed, so a body must never wait for another to start.
  void run(std::uint64_t wanted, FunctionRef<void(unsigned)> body);

  /// Calls `body(worker, task)` for each task below `count`, on at most `lanes` workers. Tasks are
  /// dealt on demand in ascending order, so one may wait for an earlier one.
  template <class Body>
  void for_tasks(std::uint64_t count, unsigned lanes, const Body& body) {
    Dealer dealer(count);
    run(std::min<std::uint64_t>(count, lanes), [&](unsigned worker) {
      try {
        while (const auto task = dealer.next()) {
          body(worker, *task);
        }
      } catch (...) {
        dealer.stop();
        throw;
      }
    });
  }

  /// Calls `body(worker, begin, end)` for each chunk of [0, size), dealt as tasks are. Chunks start
  /// at multiples of `grain`.
  template <class Body>
  void for_chunks(std::uint64_t size, std::uint64_t grain, const Body& body) {
    for_tasks(divide_up(size, grain), count_, [&](unsigned worker, std::uint64_t chunk) {
      body(worker, chunk * grain, std::min(size, (chunk + 1) * grain));
    });
  }

 private:
  class Threads;
  unsigned count_;
  std::unique_ptr<Threads> threads_;
};

}  // namespace oarlock::parallel
