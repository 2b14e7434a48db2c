// Lets parallel tasks do one short step each in the order of their numbers.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

#include "base/function_ref.hpp"

namespace oarlock::graph {

class Turns {
 public:
  /// Thrown at a task whose turn will not come, because another has failed.
  struct Cancelled {};

  /// At most `lanes` tasks run at once, and they start in order.
  explicit Turns(unsigned lanes) : wakers_(lanes) {}

  /// Runs `step` after the steps of all lower tasks.
  void take(std::uint64_t task, FunctionRef<void()> step) {
    std::unique_lock lock(mutex_);
    wakers_[task % wakers_.size()].wait(lock, [&] { return next_ == task || cancelled_; });
    if (cancelled_) throw Cancelled();
    lock.unlock();
    step();
    lock.lock();
    wakers_[++next_ % wakers_.size()].notify_all();
  }

  void cancel() {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
    for (std::condition_variable& waker : wakers_) {
      waker.notify_all();
    }
  }

 private:
  std::mutex mutex_;
  /// One for each waiting task, so that the end of a turn wakes only the next.
  std::vector<std::condition_variable> wakers_;
  std::uint64_t next_ = 0;
  bool cancelled_ = false;
};

/// One task's place among Turns.
class Turn {
 public:
  Turn(Turns& turns, std::uint64_t task) : turns_(turns), task_(task) {}

  /// A task calls this exactly once.
  void take(FunctionRef<void()> step) const { turns_.take(task_, step); }

 private:
  Turns& turns_;
  std::uint64_t task_;
};

}  // namespace oarlock::graph
