// Runs a command so that neither it nor anything that it starts outlives this process.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "machine/system.hpp"

namespace oarlock::launch {

struct Invocation {
  /// The first is the program's path.
  std::vector<std::string> arguments;
  machine::Environment environment;
};

/// A child process that adopts all of the command's descendants. When the command ends, or stop()
/// is called, or this process dies even by SIGKILL, it kills them and removes `scratch`.
class Supervisor {
 public:
  /// The command reads nothing, and writes both of its streams to `log`.
  Supervisor(const Invocation& command, const File& log, const std::filesystem::path& scratch);
  ~Supervisor() { stop(); }
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// Starts the command. Create `scratch` between construction and this call, so that at no moment
  /// would a kill leave it behind.
  void start() const;

  /// Becomes readable once the command has ended and all is cleared away.
  int descriptor() const { return lifeline_.descriptor(); }

  /// Ends whatever still runs, and waits. Returns the command's status as a shell gives it.
  int stop() noexcept;

 private:
  File lifeline_;
  pid_t process_ = -1;
  int status_ = 0;
};

}  // namespace oarlock::launch
