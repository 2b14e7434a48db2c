// What a back end does for a job: start its tasks, carry their messages, and stop them.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "launch/channel/message.hpp"

namespace oarlock::launch {

class Slots {
 public:
  using Receive = std::function<void(unsigned task, const Message&)>;

  virtual ~Slots() = default;

  /// Asks for the job's tasks, and returns at once. Messages to them wait until they run.
  virtual void start(Receive receive) = 0;

  /// To a task's number, or to all_tasks.
  virtual void send(const std::string& peer, const Message& message) = 0;

  struct Loss {
    std::string cause;
    /// Whether asking again is futile.
    bool is_final = false;
  };
  /// Set once the tasks have ended without being stopped, or cannot be had.
  virtual std::optional<Loss> loss() = 0;

  /// Ends the tasks, and waits for a few seconds at most. It may be started again.
  virtual void stop() = 0;

  /// Reaches Hadoop's file systems from the coordinator's host.
  virtual Message call_jvm(const Message& request) = 0;
};

}  // namespace oarlock::launch
