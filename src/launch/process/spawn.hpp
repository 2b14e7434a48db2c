// Starts child processes.
#pragma once

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/files/file.hpp"
#include "machine/system.hpp"

namespace oarlock::launch {

struct Invocation {
  /// The first is the program's path.
  std::vector<std::string> arguments;
  machine::Environment environment;
};

struct SpawnOptions {
  static constexpr int closed = -2;

  /// The child's descriptors from 0 on; -1 is /dev/null.
  std::vector<int> descriptors{-1, -1, -1};
  /// These two are inherited if empty.
  std::filesystem::path folder;
  std::vector<unsigned> cpus;
  /// Keeps it from the terminal's signals.
  bool own_session = false;
  std::vector<int> ignored_signals;
};

/// The child starts with no signal blocked and SIGPIPE at its default. Throws if it cannot start.
pid_t spawn(const Invocation& command, const SpawnOptions& surroundings);

[[noreturn]] void replace_process(const Invocation& command);

/// A status from wait(2) as a shell gives it.
int shell_status(int wait_status);

struct Finished {
  int status = 0;
  /// Both streams.
  std::string output;
};

/// Runs a command that takes only a moment.
Finished run_briefly(const Invocation& command);

/// Why `library` cannot be in LD_PRELOAD, if so. One that needs a newer glibc than this host's
/// would stop every process that has it there.
std::optional<std::string> check_preloading(const std::string& library,
                                            const machine::System& system);

/// Puts a library that has passed that check before any others.
void preload(const std::string& library, machine::Environment& environment);

/// The program oarlock-task of this installation.
std::string task_program(const machine::System& system);

/// The reading end comes first.
std::array<File, 2> make_pipe();
std::array<File, 2> make_socket_pair();

}  // namespace oarlock::launch
