// A command that carries a PeerLink on its standard input and output: srun, a JVM, or a task
// itself.
#pragma once

#include <optional>

#include "launch/channel/link.hpp"
#include "launch/process/supervisor.hpp"

namespace oarlock::launch {

/// The end of its input tells the command to stop, so it stops however this process ends.
class Relay {
 public:
  /// Its own talk is appended to `log`. With `passes_input`, its descriptor 3 is this process's
  /// standard input.
  Relay(EventLoop& loop, const Invocation& command, const File& log, const Leftovers& leftovers,
        GracePeriods patience, bool passes_input = false);
  ~Relay() { link_.reset(); }

  PeerLink& link() { return *link_; }

  /// Once the link has closed: why, in the command's own words.
  std::string explain_end();

 private:
  std::string name_;
  const File& log_;
  std::uint64_t log_start_;
  std::optional<Supervisor> supervisor_;
  std::optional<PeerLink> link_;
  EventLoop::Watch supervising_;
};

/// The lines of a scheduler's talk that tell what went wrong, as the end of a message.
std::string gist_of(std::string_view talk);

/// `message`, with the remedy if it shows a cause that has a known one.
std::string with_remedy(std::string message);

}  // namespace oarlock::launch
