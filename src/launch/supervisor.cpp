// The supervising process. It learns of its parent's end from a socket, which the kernel closes.
#include "launch/supervisor.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "launch/descendants.hpp"

namespace oarlock::launch {
namespace {

namespace fs = std::filesystem;

constexpr int not_started = 127;
constexpr int stopped = 128 + SIGKILL;

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) {
    pointers.push_back(word.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(Invocation command) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = -1;
  const int code =
      posix_spawn(&child, command.arguments.front().c_str(), nullptr, &attributes,
                  pointers_to(command.arguments).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  if (code != 0) throw_system_error("start", command.arguments.front(), code);
  return child;
}

/// Returns early if the lifeline closes, or any of the blocked `signals` but SIGCHLD arrives.
int wait_for(pid_t command, const File& lifeline, const sigset_t& signals) {
  const File arrivals(signalfd(-1, &signals, SFD_CLOEXEC), "signals");
  if (!arrivals) throw_system_error("watch", arrivals.name());
  std::array<pollfd, 2> events{{{lifeline.descriptor(), POLLIN}, {arrivals.descriptor(), POLLIN}}};
  while (true) {
    if (poll(events.data(), events.size(), -1) < 0) continue;
    if (events[0].revents != 0) return stopped;
    signalfd_siginfo arrival{};
    arrivals.read(std::as_writable_bytes(std::span(&arrival, 1)));
    if (arrival.ssi_signo != SIGCHLD) return 128 + static_cast<int>(arrival.ssi_signo);
    int status = 0;
    if (waitpid(command, &status, WNOHANG) == command) {
      return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
  }
}

[[noreturn]] void supervise(const Invocation& command, const File& log, const fs::path& scratch,
                            const File& lifeline) noexcept {
  // A session of its own keeps it alive when the parent's whole process group is killed.
  setsid();
  prctl(PR_SET_NAME, "rank-supervisor");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    sigaddset(&signals, number);
  }
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGCHLD, SIG_DFL);

  int status = not_started;
  try {
    dup2(log.descriptor(), STDOUT_FILENO);
    dup2(log.descriptor(), STDERR_FILENO);
    dup2(File::open("/dev/null").descriptor(), STDIN_FILENO);
    std::byte go{};
    if (lifeline.read(std::span(&go, 1)) == 1) status = wait_for(spawn(command), lifeline, signals);
  } catch (const std::exception& error) {
    dprintf(log.descriptor(), "%s\n", error.what());
  }
  kill_descendants();
  std::error_code ignored;
  fs::remove_all(scratch, ignored);
  // The status travels by the socket, since a parent that ignores SIGCHLD cannot wait for it.
  send(lifeline.descriptor(), &status, sizeof status, MSG_NOSIGNAL);
  _exit(0);
}

}  // namespace

Supervisor::Supervisor(const Invocation& command, const File& log, const fs::path& scratch) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_system_error("create", "a socket pair");
  }
  lifeline_ = File(ends[0], "the supervisor");
  const File far_end(ends[1], "the supervisor's parent");
  process_ = fork();
  if (process_ < 0) throw_system_error("start", "the ranks' supervisor");
  if (process_ == 0) {
    lifeline_ = File();
    supervise(command, log, scratch, far_end);
  }
}

void Supervisor::start() const {
  if (send(descriptor(), "", 1, MSG_NOSIGNAL) != 1) throw_system_error("reach", lifeline_.name());
}

int Supervisor::stop() noexcept {
  if (process_ < 0) return status_;
  shutdown(lifeline_.descriptor(), SHUT_WR);
  status_ = stopped;
  TEMP_FAILURE_RETRY(recv(lifeline_.descriptor(), &status_, sizeof status_, MSG_WAITALL));
  TEMP_FAILURE_RETRY(waitpid(process_, nullptr, 0));
  process_ = -1;
  return status_;
}

}  // namespace oarlock::launch
