// What a back end does for a job: start its tasks, carry their messages, and stop them.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "launch/channel/orders.hpp"

namespace oarlock::launch {

/// How long a task that has lost its coordinator may take to rescue its files, after the grace.
inline constexpr double rescue_seconds = 30;

class Slots {
 public:
  using Receive = std::function<void(unsigned task, const Message&)>;

  virtual ~Slots() = default;

  /// Asks for the job's tasks, and returns at once. Messages to them wait until they run.
  virtual void start(Receive receive) = 0;

  virtual void broadcast(const Message& message) = 0;

  /// Under Slurm each call reaches every task, so orders for many tasks must share one call.
  virtual void send(const Orders& orders) = 0;

  struct Loss {
    std::string cause;
    /// Whether asking again is futile.
    bool is_final = false;
  };
  /// Set once the tasks have ended without being stopped, or cannot be had.
  virtual std::optional<Loss> loss() = 0;

  /// Whether messages can still pass, as they may to the other tasks when one is lost.
  virtual bool is_open() = 0;

  /// Whether the ranks must be stopped now, to have their grace before the scheduler's time limit.
  virtual bool is_near_time_limit() { return false; }

  /// Returns whether the scheduler will run the coordinator again, on other hosts. It may be about
  /// to do so anyway, and is asked to if `has_lost_host`.
  virtual bool requeue(bool /*has_lost_host*/) { return false; }

  /// Ends the tasks, and waits no longer than their grace. It may be started again.
  virtual void stop() = 0;

  /// Reaches Hadoop's file systems from the coordinator's host.
  virtual Message call_jvm(const Message& request) = 0;
};

}  // namespace oarlock::launch
