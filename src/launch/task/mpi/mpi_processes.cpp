// Starts them in sessions of their own, with a remote shell that leads back to the tasks.
#include "launch/task/mpi/mpi_processes.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/text/text.hpp"
#include "launch/gang/mpirun.hpp"

namespace oarlock::launch {
namespace {

namespace fs = std::filesystem;

/// Open MPI writes for the login shell, even if that is csh.
std::vector<std::string> in_its_shell(const std::string& command) {
  if (command.find("$?LD_LIBRARY_PATH") == command.npos) return {"/bin/sh", "-c", command};
  return {access("/bin/tcsh", X_OK) == 0 ? "/bin/tcsh" : "/bin/csh", "-f", "-c", command};
}

}  // namespace

void MpiProcesses::start_launcher(const std::string& hosts, std::vector<std::string> arguments) {
  if (!hosts.empty())
    File::open(fs::path(folders_.session) / host_file_name, O_WRONLY | O_CREAT)
        .write(bytes_of(hosts));
  arguments.insert(arguments.begin(), context_.staged.launcher);
  start(std::move(arguments));
}

void MpiProcesses::start_daemon(std::string command, const std::string& their_launcher) {
  // The first host's MPI may lie elsewhere than this one's.
  const std::string theirs = parent_of(parent_of(their_launcher)) + "/bin/";
  const std::string ours = parent_of(parent_of(context_.staged.launcher)) + "/bin/";
  start(in_its_shell(context_.relocate(replace_all(std::move(command), theirs, ours))));
}

void MpiProcesses::note_exit(pid_t process, int wait_status) {
  if (std::erase(running_, process) == 0) return;
  talks_.at(process)->drain();
  up_.send({"mpi-exit", std::to_string(shell_status(wait_status))});
}

void MpiProcesses::drain_streams() {
  for (auto& [process, talk] : talks_) {
    talk->drain();
  }
}

void MpiProcesses::write_rsh() const {
  // In the scratch folder, since memory may be mounted noexec; a path to it must have no spaces.
  const fs::path rsh = fs::path(folders_.scratch) / "rsh";
  File::open(rsh, O_WRONLY | O_CREAT)
      .write(bytes_of("#!/bin/sh\nexec \"$OARLOCK_TASK_PROGRAM\" rsh \"$@\"\n"));
  fs::permissions(rsh, fs::perms::owner_all);
  fs::create_symlink(rsh, fs::path(folders_.session) / "rsh");
}

void MpiProcesses::start(std::vector<std::string> command) {
  if (talks_.empty()) write_rsh();
  auto talk = std::make_unique<OutputStream>(
      up_.loop, OutputStream::Options{.patience_seconds = 0.25},
      [this](std::string bytes) { up_.send({"talk", std::move(bytes)}); }, [] { return false; });
  const File writer = talk->take_writer();
  // Slurm sends a user's signal to every process of a step, and Hydra dies of SIGUSR2.
  const pid_t process = spawn({std::move(command), context_.mpi_environment()},
                              {.descriptors = {-1, writer.descriptor(), writer.descriptor()},
                               .folder = "/",
                               .own_session = true,
                               .ignored_signals = {SIGUSR1, SIGUSR2}});
  running_.push_back(process);
  talks_[process] = std::move(talk);
}

}  // namespace oarlock::launch
