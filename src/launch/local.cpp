// The local back end.
//
// The launcher runs a small script as each rank, which keeps the command's arguments from the
// launcher's parser and connects the command to three named pipes of ours: standard output,
// standard error and failures. Whatever the launcher's own streams carry is therefore its own talk.
#include "launch/local.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstring>

#include "base/console.hpp"
#include "base/file.hpp"
#include "launch/mpirun.hpp"
#include "machine/fields.hpp"

namespace oarlock::launch {
namespace {

namespace fs = std::filesystem;

/// Names the failure pipe. Each record is written at once and ends in a zero byte:
/// "CODE RANK" from the script, or "CODE :MESSAGE" from the program itself.
constexpr const char* failures_variable = "OARLOCK_FAILURE_PIPE";

/// A name for the folder of the pipes and the MPI's segments, in memory where possible.
fs::path new_session_path() {
  const bool in_memory = access("/dev/shm", W_OK) == 0;
  return (in_memory ? "/dev/shm" : fs::temp_directory_path()) / ("oarlock-" + unique_name());
}

/// Open at both ends, so that it neither blocks a writer's open nor reports an end of file.
File make_pipe(const fs::path& path) {
  if (mkfifo(path.c_str(), 0600) != 0) throw_system_error("create", path);
  return File::open(path, O_RDWR | O_NONBLOCK);
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) {
    word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return word + "'";
}

std::string rank_script(const LocalJob& job, const File& output, const File& errors) {
  std::string words;
  for (const std::string& argument : job.command) {
    words += shell_word(argument) + " ";
  }
  return fmt::format(R"((exec {}</dev/null >{} 2>{}) 2>/dev/null && exit
code=$?
printf '%s %s\0' "$code" "${{OMPI_COMM_WORLD_RANK-$PMI_RANK}}" >"${}"
exit "$code"
)",
                     words, shell_word(output.name()), shell_word(errors.name()),
                     failures_variable);
}

/// What a pipe holds now, up to its usual capacity.
std::string take(const File& pipe) {
  std::array<char, 65536> block;
  const ssize_t got = read(pipe.descriptor(), block.data(), block.size());
  return {block.data(), got > 0 ? static_cast<std::size_t>(got) : 0};
}

/// Returns whether there was anything to copy.
bool relay(const File& pipe, std::FILE* stream) {
  const std::string text = take(pipe);
  if (std::fwrite(text.data(), 1, text.size(), stream) < text.size() || std::fflush(stream) != 0) {
    throw_system_error("write", stream == stdout ? "standard output" : "standard error");
  }
  return !text.empty();
}

/// The launcher's own words, as the end of a message.
std::string words_of(const File& log) {
  std::string text(std::min<std::uint64_t>(log.size(), 8192), ' ');
  log.read_at(0, std::as_writable_bytes(std::span(text)));
  std::string words;
  for (const std::string_view line : machine::split(text, '\n')) {
    words += "\n  " + printable(line);
  }
  return words.empty() ? words : "; the launcher said:" + words;
}

[[noreturn]] void throw_rank_failure(std::string_view record, const File& log) {
  const auto code = static_cast<int>(machine::leading_number(record).value_or(1));
  const std::string_view rest = record.substr(record.find(' ') + 1);
  const int signal = code - 128;
  std::string message;
  if (rest.starts_with(':')) {
    message = rest.substr(1);
  } else if (signal > 0 && signal < NSIG) {
    message = fmt::format("rank {} was killed by signal {} ({})", rest, signal, strsignal(signal));
    if (signal == SIGKILL) message += "; if memory ran out, lower --memory (see oarlock doctor)";
  } else {
    message = fmt::format("rank {} exited with code {}", rest, code);
    // An MPI that cannot start exits with 1, and explains itself through its launcher.
    if (code == 1) message += words_of(log);
  }
  if (code == 2) throw InputError(message);
  throw Error(message);
}

}  // namespace

void check_local_launch() {
  machine::choose_mpi(machine::System::current());
}

void run_local(const LocalJob& job) {
  if (job.command.empty() || job.ranks == 0) throw_input_error("a job needs a program and a rank");
  auto system = machine::System::current();
  const machine::MpiInstallation mpi = machine::choose_mpi(system);

  const fs::path session = new_session_path();
  const fs::path script = session / "rank.sh";
  system.environment[failures_variable] = session / "failures";
  const bool terminal = isatty(STDERR_FILENO) == 1;
  if (terminal) system.environment[Console::relayed_terminal_variable] = "1";
  const File log = File::scratch(session.parent_path());
  Supervisor supervisor(local_mpirun(mpi, job.ranks, script, session, system.environment), log,
                        session);

  if (mkdir(session.c_str(), 0700) != 0) throw_system_error("create", session);
  const File output = make_pipe(session / "output");
  const File errors = make_pipe(session / "errors");
  const File failures = make_pipe(session / "failures");
  File::open(script, O_WRONLY | O_CREAT).write(bytes_of(rank_script(job, output, errors)));
  supervisor.start();

  std::array<pollfd, 4> events{{{supervisor.descriptor(), POLLIN},
                                {failures.descriptor(), POLLIN},
                                {output.descriptor(), POLLIN},
                                {errors.descriptor(), POLLIN}}};
  while (events[0].revents == 0 && events[1].revents == 0) {
    if (poll(events.data(), events.size(), -1) < 0 && errno != EINTR) {
      throw_system_error("watch", "the ranks");
    }
    relay(errors, stderr);
    relay(output, stdout);
  }
  const int status = supervisor.stop();
  while (relay(errors, stderr) || relay(output, stdout)) {
  }

  const std::string records = take(failures);
  if (records.empty() && status == 0) return;
  // A killed rank leaves its progress bar behind.
  if (terminal) std::fputs("\r\x1b[K", stderr);
  if (!records.empty()) throw_rank_failure(records.substr(0, records.find('\0')), log);
  throw_error("{} failed with code {}{}", mpi.launcher.string(), status, words_of(log));
}

bool report_rank_failure(std::string_view message, int exit_code) noexcept {
  const char* path = std::getenv(failures_variable);
  if (path == nullptr) return false;
  const int pipe = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
  if (pipe < 0) return false;
  // The parent kills this process as soon as it has the record.
  std::fflush(stdout);
  // No allocation, since the failure may be a lack of memory. PIPE_BUF bytes arrive unmixed.
  std::array<char, PIPE_BUF> record{};
  std::snprintf(record.data(), record.size(), "%d :%.*s", exit_code,
                static_cast<int>(message.size()), message.data());
  // A full pipe holds other ranks' reports, and one is enough.
  const bool reported =
      write(pipe, record.data(), std::strlen(record.data()) + 1) > 0 || errno == EAGAIN;
  close(pipe);
  return reported;
}

}  // namespace oarlock::launch
