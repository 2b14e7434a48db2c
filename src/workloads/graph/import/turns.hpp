// Lets parallel tasks do one short step each in the order of their numbers.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "base/function_ref.hpp"

namespace oarlock::graph {

class Turns {
 public:
  /// Thrown at a task whose turn will not come, because another has failed.
  struct Cancelled {};

  /// Runs `step` after the steps of all lower tasks.
  void take(std::uint64_t task, FunctionRef<void()> step) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return next_ == task || cancelled_; });
    if (cancelled_) throw Cancelled();
    lock.unlock();
    step();
    lock.lock();
    ++next_;
    changed_.notify_all();
  }

  void cancel() {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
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
