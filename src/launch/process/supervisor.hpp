// Keeps a process's descendants and temporary folders from outliving it, even after SIGKILL.
#pragma once

#include <filesystem>
#include <vector>

#include "launch/process/spawn.hpp"

namespace oarlock::launch {

using Leftovers = std::vector<std::filesystem::path>;

/// A leftover that holds a file of this name is spared.
inline constexpr const char* kept_mark = ".oarlock-kept";

/// A child process that runs a command and adopts all of its descendants. When the command ends, or
/// stop() is called, or this process dies, they get `grace_seconds` to end by themselves. Then the
/// command gets SIGTERM and a moment more. Then it kills the rest, and removes the leftovers.
class Supervisor {
 public:
  /// Create the leftovers afterwards, so that at no moment would a kill leave them behind.
  Supervisor(const Invocation& command, const Surroundings& surroundings,
             const Leftovers& leftovers, double grace_seconds);
  ~Supervisor() { stop(); }
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// Becomes readable once the command has ended and all is cleared away.
  int descriptor() const { return lifeline_.descriptor(); }

  /// Whether it has been killed, and so has left the command running.
  bool has_died() const;

  /// Waits for it to end. Returns the command's status as a shell gives it.
  int stop() noexcept;

 private:
  File lifeline_;
  pid_t process_ = -1;
  int status_ = 0;
};

/// Splits this process into two that clear up after each other, for one that a scheduler started.
/// The first stays where it is until the second ends, kills what that left, removes the leftovers
/// and exits. The second, in a session of its own, returns a descriptor that becomes readable if
/// the first is killed or told to stop; it should then call clear_away() and exit.
File continue_under_guard(const Leftovers& leftovers);

void clear_away(const Leftovers& leftovers) noexcept;

}  // namespace oarlock::launch
