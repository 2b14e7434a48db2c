// Forks, since posix_spawn cannot bind a child. Between the fork and the exec nothing allocates.
#include "launch/process/spawn.hpp"

#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/text/text.hpp"
#include "launch/process/event_loop.hpp"

namespace oarlock::launch {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) {
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> variables_of(const Invocation& command) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  return variables;
}

bool enter(SpawnOptions& surroundings) {
  // All move out of the way first, since one may sit where another belongs.
  const auto count = static_cast<int>(surroundings.descriptors.size());
  for (int& descriptor : surroundings.descriptors) {
    if (descriptor == SpawnOptions::closed) continue;
    if (descriptor < 0) descriptor = open("/dev/null", O_RDWR | O_CLOEXEC);
    descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, count);
  }
  for (int number = 0; number < count; ++number) {
    const int descriptor = surroundings.descriptors[number];
    if (descriptor != SpawnOptions::closed && dup2(descriptor, number) < 0) return false;
  }
  if (surroundings.own_session) setsid();
  if (!surroundings.cpus.empty()) {
    std::array<cpu_set_t, 16> mask{};
    for (const unsigned cpu : surroundings.cpus) {
      CPU_SET_S(cpu, sizeof mask, mask.data());
    }
    sched_setaffinity(0, sizeof mask, mask.data());
  }
  for (const int signal : {SIGCHLD, SIGPIPE, SIGXFSZ}) {
    std::signal(signal, SIG_DFL);
  }
  for (const int signal : surroundings.ignored_signals) {
    std::signal(signal, SIG_IGN);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  return surroundings.folder.empty() || chdir(surroundings.folder.c_str()) == 0;
}

}  // namespace

pid_t spawn(const Invocation& command, const SpawnOptions& surroundings) {
  const std::vector<std::string> variables = variables_of(command);
  const std::vector<char*> arguments = pointers_to(command.arguments);
  const std::vector<char*> environment = pointers_to(variables);
  SpawnOptions its_own = surroundings;
  auto [verdict, reporter] = make_pipe();

  const pid_t child = fork();
  if (child < 0) throw_system_error("start", command.arguments.front());
  if (child == 0) {
    const int report = fcntl(reporter.descriptor(), F_DUPFD_CLOEXEC, its_own.descriptors.size());
    if (enter(its_own)) execvpe(arguments[0], arguments.data(), environment.data());
    const int code = errno;
    _exit(write(report, &code, sizeof code) < 0 ? 126 : 127);
  }
  reporter = File();
  int code = 0;
  if (verdict.read(std::as_writable_bytes(std::span(&code, 1))) == 0) return child;
  waitpid(child, nullptr, 0);
  throw_system_error("start", command.arguments.front(), code);
}

void replace_process(const Invocation& command) {
  const std::vector<std::string> variables = variables_of(command);
  execve(command.arguments.front().c_str(), pointers_to(command.arguments).data(),
         pointers_to(variables).data());
  throw_system_error("start", command.arguments.front());
}

int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

Finished run_briefly(const Invocation& command) {
  auto [output, writer] = make_pipe();
  const pid_t child = spawn(command, {{-1, writer.descriptor(), writer.descriptor()}});
  writer = File();
  Finished finished;
  while (const auto bytes = read_some(output.descriptor())) {
    finished.output += *bytes;
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  finished.status = shell_status(status);
  return finished;
}

std::optional<std::string> check_preloading(const std::string& library,
                                            const machine::System& system) {
  Invocation trial{{"/bin/sh", "-c", ":"}, {{"LD_PRELOAD", library}}};
  trial.environment["LD_LIBRARY_PATH"] = system.variable("LD_LIBRARY_PATH");
  const Finished result = run_briefly(trial);
  if (result.status == 0 && result.output.empty()) return std::nullopt;
  return printable(trim(result.output));
}

void preload(const std::string& library, machine::Environment& environment) {
  machine::put_first(environment, "LD_PRELOAD", library);
  // AddressSanitizer otherwise refuses to start behind another library.
  machine::put_first(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

std::string task_program(const machine::System& system) {
  return system.program.parent_path().parent_path() / "bin/oarlock-task";
}

std::array<File, 2> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("create", "a pipe");
  return {File(ends[0], "a pipe"), File(ends[1], "a pipe")};
}

std::array<File, 2> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_system_error("create", "a socket pair");
  }
  return {File(ends[0], "a socket"), File(ends[1], "a socket")};
}

}  // namespace oarlock::launch
