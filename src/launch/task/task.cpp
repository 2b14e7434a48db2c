// Takes the coordinator's orders one at a time, and watches its children meanwhile.
#include "launch/task/task.hpp"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>

#include "base/files/access_rights.hpp"
#include "base/json/json_fields.hpp"
#include "base/text/text.hpp"
#include "launch/backends/file_server.hpp"
#include "launch/channel/orders.hpp"
#include "launch/files/outputs/keep.hpp"
#include "launch/gang/layout.hpp"
#include "launch/process/descendants.hpp"
#include "launch/task/lazy_inputs.hpp"
#include "launch/task/mpi/mpi_listener.hpp"
#include "launch/task/mpi/mpi_processes.hpp"
#include "launch/task/ranks/rank_process.hpp"
#include "launch/task/ranks/termination.hpp"
#include "launch/task/survey.hpp"
#include "machine/fields.hpp"

namespace oarlock::launch {
namespace {

namespace fs = std::filesystem;

/// How long what a rank has left running may take to finish, as a filter of its output does.
constexpr double straggler_seconds = 2;

/// Nobody is left to work for.
struct CoordinatorGone {};

/// One that waits to be reaped, or 0.
pid_t ended_child() {
  siginfo_t child{};
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 ? child.si_pid : 0;
}

std::string number_of_task(const machine::System& system) {
  const bool is_ours = system.environment.contains("OARLOCK_TASK");
  return std::string(system.variable(is_ours ? "OARLOCK_TASK" : "SLURM_PROCID"));
}

class Task {
 public:
  Task(machine::System system, Folders folders, const File& guard, MeterFactory open_meter)
      : system_(std::move(system)),
        folders_(std::move(folders)),
        open_meter_(std::move(open_meter)) {
    link_.on_message = [this](const std::string&, Message order) {
      last_heard_ = loop_.now();
      if (order[0] != "beat") reader_.take(std::move(order));
    };
    link_.on_close = [] { throw CoordinatorGone(); };
    guarding_ = loop_.when_readable(guard.descriptor(), [this] {
      if (job_.backend() == Backend::slurm)
        up_.send({"gone", fmt::format("the supervisor on {} was killed", hello_.host_name)});
      throw CoordinatorGone();
    });
    // Before SIGCHLD's, so that a rank which the same signal has ended does not count as finished.
    watches_ = {
        loop_.on_signals({SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}, [this](int signal) { hear(signal); }),
        loop_.every(heartbeat_seconds, [this] { beat(); })};
  }

  [[noreturn]] void run() {
    up_.send({"beat"});
    while (true) {
      try {
        loop_.run_until([&] { return !orders_.empty() || (lazy_ && lazy_->has_requests()); });
        if (orders_.empty()) {
          lazy_->serve(*storage_);
          continue;
        }
        const Message order = std::move(orders_.front());
        orders_.pop_front();
        obey(order);
      } catch (const std::exception& error) {
        const bool is_final = dynamic_cast<const InputError*>(&error) != nullptr;
        up_.send({"error", error.what(), is_final ? "final" : "passing"});
      }
    }
  }

  /// Once it has been dismissed, its ranks still get their grace.
  void wind_down() noexcept try {
    link_.on_close = [] {};
    guarding_.reset();
    expecting_.reset();
    is_dismissed_ = true;
    begin_stopping().signal();
    termination_->wait([] { return false; });
    kill_descendants();
    use_marks_.clear();
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "%s\n", error.what());
  }

 private:
  void hear(int signal) {
    if (signal == SIGUSR1 || signal == SIGUSR2) return;
    if (!std::exchange(was_warned_, true)) up_.send({"warned"});
    begin_stopping();
    expect_orders(2 * heartbeat_seconds);
    // Only SIGHUP comes from the guard. Slurm's own signal has reached the ranks as well.
    if (signal == SIGTERM && job_.backend() == Backend::slurm) termination_->note_signalled();
  }

  Termination& begin_stopping() {
    if (termination_) return *termination_;
    for (auto& [number, rank] : ranks_)
      rank.expect_stop();
    return termination_.emplace(loop_, mpi_.running(), job_.grace_seconds);
  }

  /// From now on the coordinator sends beats. Slurm leaves a task's input open when srun has died.
  void expect_orders(double seconds) {
    if (is_dismissed_ || (expecting_ && seconds >= patience_seconds_)) return;
    patience_seconds_ = seconds;
    last_heard_ = loop_.now();
    expecting_ = loop_.every(0.25, [this] {
      if (loop_.now() - last_heard_ > patience_seconds_) throw CoordinatorGone();
    });
  }

  void terminate() {
    expect_orders(job_.silence_seconds);
    file_server_.reset();
    begin_stopping().signal();
    termination_->wait([&] {
      return std::ranges::any_of(orders_, [](const Message& order) { return order[0] == "halt"; });
    });
    up_.send({"terminated"});
  }

  /// After the ranks have succeeded.
  void end_stragglers() {
    const auto never = [] { return false; };
    if (begin_stopping().wait(never, std::min(straggler_seconds, job_.grace_seconds))) return;
    up_.send({"note", fmt::format("stopped {} processes that the ranks had left running on {}",
                                  termination_->signal(), hello_.host_name)});
    termination_->wait(never);
  }

  void obey(const Message& order) {
    const std::string& kind = order[0];
    if (kind == "job") {
      introduce(unpack<Job>(order.at(1)));
    } else if (kind == "plan") {
      prepare(order);
    } else if (kind == "go") {
      go(unpack<Staged>(order.at(1)));
    } else if (kind == "launch" || kind == "daemon") {
      start_mpi(order);
    } else if (kind == "input") {
      if (ranks_.contains(0)) ranks_.at(0).feed(order.at(1));
    } else if (kind == "release") {
      for (auto& [number, rank] : ranks_)
        rank.release_stand_in();
    } else if (kind == "terminate") {
      terminate();
    } else if (kind == "halt") {
      halt();
    } else if (kind == "list") {
      up_.send({"listed", pack(list_written(folders_.scratch, storage_->local()))});
    } else if (kind == "store") {
      store(unpack<std::vector<InputPiece>>(order.at(1)));
    }
  }

  void introduce(Job job) {
    job_ = std::move(job);
    if (job_.inherits_input) fcntl(inherited_input_descriptor, F_SETFD, FD_CLOEXEC);
    create_private_folder(folders_.scratch);
    create_private_folder(folders_.session);
    if (gpus_per_rank(job_) > 0) nvml_.emplace();
    hello_ = survey(job_, system_, folders_, nvml_ ? &*nvml_ : nullptr);
    up_.send({"hello", pack(hello_)});

    system_.environment = inherited_environment(job_, std::move(system_.environment));
    const auto call_jvm = [this](const Message& request) {
      if (!job_.shares_paths()) return link_.call_jvm(request);
      if (!file_server_) file_server_.emplace(loop_, system_, File::scratch(folders_.scratch));
      return file_server_->call(request);
    };
    storage_.emplace([this] { loop_.serve_ready(); }, call_jvm, !job_.shares_paths());
  }

  void prepare(const Message& order) {
    plan_ = unpack<TaskPlan>(order.at(1));
    if (job_.mpi) {
      const auto listener_of = [&](const RankPlan& rank) {
        return fmt::format("{}/rank-{}", plan_.leader.session, rank.rank);
      };
      listener_.emplace(loop_, listener_of(plan_.ranks[0]), plan_.secret);
      for (const RankPlan& rank : std::span(plan_.ranks).subspan(1)) {
        fs::create_symlink(listener_of(plan_.ranks[0]), listener_of(rank));
      }
    }
    Staged staged;
    if (order.size() > 2) {
      const Workspace workspace(job_, plan_);
      auto delivery = unpack<FetchOrder>(order[2]);
      if (job_.staging.is_lazy) {
        lazy_.emplace(loop_, workspace.lazy_socket(),
                      std::exchange(delivery.inputs.fetched.common, {}), plan_.leader.scratch);
      }
      staged = workspace.stage(delivery, hello_.launcher, *storage_, system_);
    }
    file_server_.reset();
    up_.send({"ready", pack(staged)});
  }

  void go(Staged staged) {
    staged_ = std::move(staged);
    if (can_have_new_files(job_)) protect_files();
    if (job_.profile) {
      meter_ = open_meter_(job_, hello_, system_);
      sample();
    }
    watches_.push_back(loop_.on_signals({SIGCHLD}, [this](int) { reap(); }));
    if (listener_) {
      return listener_->open(
          [this](const auto& client, const Message& message) { admit(client, message); });
    }
    for (const RankPlan& rank : plan_.ranks) {
      start_rank(rank, nullptr, {});
    }
  }

  void protect_files() {
    const unsigned rank = plan_.ranks[0].rank;
    if (job_.staging.is_per_task)
      track_folder(folders_.scratch,
                   {system_.variable("OARLOCK_OUTPUT"), FolderKind::output, rank, true});
    prepare_rescue(job_, folders_.scratch, rank);
    use_marks_.push_back(mark_in_use(plan_.leader.scratch));
    if (job_.staging.works_in_stage) use_marks_.push_back(mark_in_use(stage_of(job_)));
  }

  void sample() {
    sampling_ = loop_.every(meter_->sample(), [this] { sample(); });
  }

  void admit(const std::shared_ptr<PeerLink>& client, const Message& message) {
    if (message[0] == "daemon") {
      up_.send({"daemon", message.at(1), message.at(2)});
      return client->close();
    }
    const auto rank = std::ranges::find(plan_.ranks, std::stoul(message.at(1)), &RankPlan::rank);
    if (rank == plan_.ranks.end())
      throw_error("the MPI started rank {} on the wrong host", message[1]);
    start_rank(*rank, client, unpack<machine::Environment>(message.at(2)));
  }

  void start_rank(const RankPlan& rank, const std::shared_ptr<PeerLink>& stand_in,
                  const machine::Environment& offered) {
    if (termination_) return;
    ranks_.try_emplace(rank.rank, up_, context_, rank, bindings()[rank.rank], stand_in, offered,
                       meter_.get());
  }

  std::map<unsigned, std::vector<unsigned>>& bindings() {
    if (!bindings_) bindings_ = bind_ranks(job_, plan_);
    return *bindings_;
  }

  void start_mpi(const Message& order) {
    if (termination_) return;
    if (order[0] == "launch") {
      mpi_.start_launcher(order.at(1), {order.begin() + 2, order.end()});
    } else {
      mpi_.start_daemon(order.at(1), order.at(2));
    }
    // While the launcher starts.
    bindings();
  }

  void reap() {
    while (const pid_t process = ended_child()) {
      // Only until it is reaped does an orphan show whose it was.
      if (meter_) meter_->ending(process);
      int status = 0;
      rusage usage{};
      wait4(process, &status, 0, &usage);
      if (meter_) meter_->reaped(process, usage);
      if (termination_) termination_->note_exit();
      for (auto& [number, rank] : ranks_) {
        if (rank.process() == process && rank.is_running()) rank.ended(status, usage);
      }
      mpi_.note_exit(process, status);
    }
  }

  void beat() {
    Message report{"beat"};
    auto usages = ranks_.empty() ? std::map<pid_t, Usage>() : usage_.measure();
    for (auto& [number, rank] : ranks_) {
      if (!rank.is_running()) continue;
      rank.note_use(usages[rank.process()], nvml_ ? &*nvml_ : nullptr);
      report.push_back(pack(rank.record()));
    }
    up_.send(report);
  }

  void halt() {
    reap();
    if (!termination_ && !job_.is_own_program) end_stragglers();
    sampling_.reset();
    lazy_.reset();
    file_server_.reset();
    if (meter_) up_.send({"profile", std::exchange(meter_, nullptr)->finish().dump()});
    kill_descendants();
    if (termination_) termination_->note_exit();
    for (auto& [number, rank] : ranks_) {
      rank.drain_streams();
    }
    mpi_.drain_streams();
    ranks_.clear();
    listener_.reset();
    use_marks_.clear();
    up_.send({"halted"});
  }

  void store(const std::vector<InputPiece>& pieces) {
    const std::string result = result_of(job_);
    if (!pieces.empty()) storage_->at(result).store(pieces, result);
    cancel_rescue(folders_.scratch);
    up_.send({"stored"});
  }

  machine::System system_;
  Folders folders_;
  MeterFactory open_meter_;
  std::string number_ = number_of_task(system_);
  EventLoop loop_;
  PeerLink link_{loop_, File(STDIN_FILENO, "standard input"),
                 File(STDOUT_FILENO, "standard output"), number_};
  Uplink up_{loop_, link_, number_};
  std::deque<Message> orders_;
  OrderReader reader_{static_cast<unsigned>(machine::leading_number(number_).value_or(0)),
                      [this](const Message& answer) { up_.send(answer); },
                      [this](Message order) { orders_.push_back(std::move(order)); }};
  EventLoop::Watch guarding_;
  std::vector<EventLoop::Watch> watches_;

  Job job_;
  Hello hello_;
  TaskPlan plan_;
  Staged staged_;
  TaskContext context_{job_, plan_, staged_, system_};
  std::optional<machine::Nvml> nvml_;
  std::optional<FileServer> file_server_;
  std::optional<Storage> storage_;
  std::optional<MpiListener> listener_;
  std::optional<LazyInputs> lazy_;
  std::optional<std::map<unsigned, std::vector<unsigned>>> bindings_;
  std::map<unsigned, RankProcess> ranks_;
  std::optional<Termination> termination_;
  bool was_warned_ = false;
  bool is_dismissed_ = false;
  EventLoop::Watch expecting_;
  double patience_seconds_ = 0;
  double last_heard_ = 0;
  std::vector<File> use_marks_;
  UsageMeter usage_;
  std::unique_ptr<Meter> meter_;
  EventLoop::Watch sampling_;
  MpiProcesses mpi_{up_, context_, folders_};
};

/// A rank takes up to six descriptors here, and RDMA locks its buffers in memory.
void raise_limits() {
  for (const auto& [resource, wanted] :
       {std::pair(RLIMIT_NOFILE, rlim_t{8192}), std::pair(RLIMIT_MEMLOCK, RLIM_INFINITY)}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, wanted));
    setrlimit(resource, &limit);
  }
}

}  // namespace

void serve_as_task(const std::string& scratch_parent, const MeterFactory& open_meter) {
  auto system = machine::System::current();
  const Folders folders = choose_folders(system, scratch_parent);
  const auto clear_up = [&, number = number_of_task(system)](const std::string& cause) {
    clear_away({folders.session});
    // The task may have died in the middle of a line.
    if (!cause.empty()) dprintf(STDOUT_FILENO, "\n%s", lines_of(number, {"gone", cause}).c_str());
    rescue(folders.scratch);
    remove_tree(folders.scratch);
  };
  const File guard = continue_under_guard(clear_up);
  raise_limits();
  Task task(std::move(system), folders, guard, open_meter);
  try {
    task.run();
  } catch (const CoordinatorGone&) {
    task.wind_down();
    clear_up("");
    _exit(0);
  }
}

}  // namespace oarlock::launch
