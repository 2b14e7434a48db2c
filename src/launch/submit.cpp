// A client is its job's coordinator, unless the job must outlive it on the cluster; then it
// follows.
#include "launch/submit.hpp"

#include <unistd.h>

#include <csignal>

#include "base/json/json_fields.hpp"
#include "launch/backends/command_slots.hpp"
#include "launch/backends/file_server.hpp"
#include "launch/backends/remote.hpp"
#include "launch/backends/slurm.hpp"
#include "launch/backends/spark.hpp"
#include "launch/backends/spark_slots.hpp"
#include "launch/files/inputs/inputs.hpp"
#include "launch/files/outputs/outputs.hpp"
#include "launch/gang/coordinator.hpp"
#include "launch/jobs/input_spool.hpp"
#include "launch/jobs/watcher.hpp"
#include "launch/prepare.hpp"
#include "launch/process/own_session.hpp"
#include "launch/stored.hpp"
#include "launch/task/ranks/environment.hpp"

namespace oarlock::launch {
namespace {

Record coordinate_here(const Job& job, Journal& journal, InputSource& input,
                       const machine::System& system, bool was_submitted,
                       const ClientOptions& options, std::optional<pid_t> client = std::nullopt) {
  try {
    EventLoop loop;
    const auto slots = job.backend() == Backend::spark
                           ? open_spark_slots(job, loop, journal, system)
                           : open_command_slots(job, loop, journal, system, was_submitted);
    coordinate(job, loop, *slots, journal, input, options.placer, client);
  } catch (const std::exception& error) {
    journal.record.end("failed", own_failure_code, journal.masked(error.what()));
  }
  if (job.profile && journal.record.has_ended()) options.judge(journal.record);
  journal.save();
  return journal.record;
}

/// Even SIGKILL to the client then leaves a coordinator to stop the ranks and gather their files.
Record coordinate_in_child(const Job& job, Journal& journal, InputSource& input,
                           const machine::System& system, const ClientOptions& options,
                           const std::optional<JobFolder>& folder) {
  const pid_t client = getpid();
  const std::optional<std::string> outcome = run_in_own_session(stopping_signals(), [&] {
    return pack(coordinate_here(job, journal, input, system, false, options, client));
  });
  if (outcome) return unpack<Record>(*outcome);
  if (folder) journal.record = folder->read_record();
  if (!journal.record.has_ended())
    end_abandoned(journal.record, job, false, "the job's coordinator was killed");
  journal.save();
  return journal.record;
}

/// Returns true in a child that has left the terminal and the caller's output behind.
bool fork_into_background() {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw_system_error("start", "a process in the background");
  if (child > 0) return false;
  setsid();
  const File nothing = File::open("/dev/null", O_RDWR);
  if (isatty(STDIN_FILENO) == 1) dup2(nothing.descriptor(), STDIN_FILENO);
  dup2(nothing.descriptor(), STDOUT_FILENO);
  dup2(nothing.descriptor(), STDERR_FILENO);
  return true;
}

/// Cancels the job if this process dies before release().
class CancelOnExit {
 public:
  CancelOnExit(const JobFolder& folder, const machine::System& system) {
    auto [its_end, own_end] = make_pipe();
    spawn({{task_program(system), "tether", folder.path()}, system.environment},
          {.descriptors = {its_end.descriptor(), -1, -1}, .own_session = true});
    line_ = std::move(own_end);
  }

  void release() const { std::ignore = write(line_.descriptor(), "", 1); }

 private:
  File line_;
};

std::unique_ptr<Remote> hand_over(const Job& job, const JobFolder& folder, EventLoop& loop,
                                  const machine::System& system) {
  if (job.in_cluster_mode) return submit_to_yarn(job, folder, loop, system);
  // Before the wait in the queue.
  std::optional<FileServer> server;
  const auto call_jvm = [&](const Message& request) {
    if (!server) server.emplace(loop, system, File::scratch(folder.path()));
    return server->call(request);
  };
  const Storage storage([] {}, call_jvm, false);
  check_destination(job, storage);
  plan_inputs(job, storage);
  return submit_to_slurm(job, folder, system);
}

Record run_remotely(const Job& job, const JobFolder& folder, File lock,
                    const ClientOptions& options, const machine::System& system) {
  EventLoop loop;
  std::optional<int> received;
  const auto signals = loop.on_signals(stopping_signals(), [&](int signal) {
    received = signal;
    if (signal != SIGHUP) File::open(folder.cancel_mark(), O_WRONLY | O_CREAT);
  });
  const CancelOnExit tether(folder, system);
  Watcher watcher(folder, loop, system);
  const auto with_signal = [&](Record record) {
    if (record.state == "cancelled" && received) record.exit_code = 128 + *received;
    return record;
  };
  try {
    watcher.adopt(hand_over(job, folder, loop, system), std::move(lock));
  } catch (const Error& error) {
    // Ctrl-C may be what ended the scheduler's command.
    loop.serve_ready();
    record_loss(folder, error.what());
    return with_signal(folder.read_record());
  }
  InputSpool spool(folder, loop, options.passes_input, options.detach);
  Echo echo(options.echo);
  try {
    Record record = watcher.follow(echo, [&] {
      spool.catch_up();
      return received == SIGHUP || (options.detach && spool.has_ended());
    });
    spool.catch_up();
    if (!record.has_ended()) {
      spool.finish();
      watcher.send_input();
    }
    tether.release();
    return with_signal(std::move(record));
  } catch (const Error& error) {
    if (echo.output_has_failed() || received.value_or(SIGHUP) != SIGHUP) throw;
    tether.release();
    throw_error("{}\nThe job goes on; oarlock logs {} --follow finds it.",
                with_remedy(error.what()), job.id);
  }
}

}  // namespace

Record submit(Job job, const ClientOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  // Or a file of ours would take the place of a standard stream that the caller has closed.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  const auto system = machine::System::current();
  const std::vector<std::string> advice = prepare(job, system);
  const bool runs_remotely =
      job.in_cluster_mode || (job.backend() == Backend::slurm && !is_in_allocation(system));
  if (options.detach || runs_remotely) job.output_is_terminal = job.errors_are_terminal = false;
  // A rank is in a session of its own, where it would read a terminal even from the background.
  job.inherits_input = job.backend() == Backend::local && options.passes_input &&
                       job.retries == 0 && isatty(STDIN_FILENO) == 0;

  std::optional<JobFolder> folder;
  File lock;
  if (options.leaves_record) {
    folder = JobFolder::create(system, job.id);
    lock = folder->try_lock();
    folder->write_places(job);
    folder->write_record(first_record(job));
    Echo(options.echo).print({.bytes = fmt::format("oarlock: job {}\n", job.id)});
  }
  for (const std::string& text : advice) {
    Echo(options.echo).print({.bytes = fmt::format("oarlock: {}\n", text)});
  }

  const auto run = [&] {
    if (runs_remotely) return run_remotely(job, *folder, std::move(lock), options, system);
    Journal journal(job, folder, options.detach ? std::nullopt : std::optional(options.echo));
    if (options.whole) journal.belong_to(*options.whole);
    InputSource input =
        options.passes_input && !job.inherits_input ? InputSource(job.retries > 0) : InputSource();
    if (job.is_own_program || options.detach)
      return coordinate_here(job, journal, input, system, false, options);
    return coordinate_in_child(job, journal, input, system, options, folder);
  };
  if (!options.detach) return run();
  if (fork_into_background()) {
    try {
      run();
    } catch (const std::exception& error) {
      if (!folder->read_submission()) record_loss(*folder, error.what());
    }
    _exit(0);
  }
  // The child keeps the lock. A scheduler's refusal is worth waiting for.
  lock = File();
  while (runs_remotely && !folder->read_submission() && !folder->read_record().has_ended() &&
         !folder->try_lock()) {
    usleep(20'000);
  }
  return folder->read_record();
}

int coordinate_submitted(const JobFolder& folder, const Judge& judge) {
  // Slurm may start a job again that has ended meanwhile.
  if (const Record record = folder.read_record(); record.has_ended()) return *record.exit_code;
  const auto job = read_stored<Job>(folder.job_file());
  if (job.retries == 0) remove_tree(folder.job_file());
  Journal journal(job, folder, std::nullopt);
  InputSource input(folder);
  // Slurm's SIGTERM must not cut short the saving of the record.
  EventLoop never_run;
  const auto holding = never_run.on_signals(stopping_signals(), [](int) {});
  const Record record = coordinate_here(job, journal, input, machine::System::current(), true,
                                        {.judge = judge, .placer = place_by_program});
  if (record.has_ended()) remove_tree(folder.job_file());
  return record.exit_code.value_or(own_failure_code);
}

bool report_rank_failure(std::string_view message) noexcept {
  const char* path = std::getenv(failure_file_variable);
  if (path == nullptr) return false;
  // No allocation, since the failure may be a lack of memory.
  const int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  const bool reported = file >= 0 && write(file, message.data(), message.size()) > 0;
  close(file);
  return reported;
}

}  // namespace oarlock::launch
