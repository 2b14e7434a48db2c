// Three kinds of sample each keep to a share of one CPU, and together to a little over 1%. Stacks
// have a share of their own.
#include "profile/measure/task_meter.hpp"

#include <unistd.h>

#include "base/json/json_fields.hpp"
#include "base/process/profile_note.hpp"
#include "base/stopwatch.hpp"
#include "machine/fields.hpp"
#include "profile/measure/hooks.hpp"
#include "profile/measure/host_meter.hpp"
#include "profile/measure/memory_survey.hpp"
#include "profile/measure/mpi_meter.hpp"
#include "profile/measure/sockets.hpp"
#include "profile/stacks/native_samples.hpp"
#include "profile/stacks/script_samples.hpp"

namespace oarlock::profile {
namespace {

namespace fs = std::filesystem;

constexpr double least_sample_seconds = 0.02;
constexpr double survey_slice_seconds = 0.005;

/// A job lists about 4,096 threads, and each rank at least 8.
std::size_t most_workers_of(const launch::Job& job) {
  return std::clamp<std::size_t>(4096 / job.resources.ranks, 8, 512);
}

/// And about 8,192 calls for each language's flame graph.
std::size_t most_calls_of(const launch::Job& job, std::size_t own_ranks) {
  return std::clamp<std::size_t>(8192 * own_ranks / job.resources.ranks, 32, 512);
}

struct MeasuredRank {
  MeasuredRank(const launch::Job& job, const fs::path& own_folder, double now)
      : folder(own_folder), tree(most_workers_of(job)), notes(own_folder) {
    if (job.mpi) mpi.emplace(own_folder, job.resources.ranks, now);
  }

  RankProfile profile;
  fs::path folder;
  /// Its first process, which leads a session.
  pid_t leader = 0;
  bool is_running = false;
  std::vector<std::string> gpus;
  ProcessTree tree;
  Notes notes;
  SocketMeter sockets;
  MemorySurvey memory;
  std::optional<MpiMeter> mpi;
  Timeline gpu;
};

class TaskMeter final : public launch::Meter {
 public:
  TaskMeter(const launch::Job& job, const launch::Hello& hello, const machine::System& system)
      : job_(job),
        host_name_(hello.host_name),
        folder_(fs::path(hello.folders.session) / "profile"),
        proc_(system.root / "proc"),
        host_(system, hello.allowed_cpus),
        nodes_(nodes_of_cpus(system)) {
    guarded([&] { hooks_.emplace(job, system, folder_); });
    try {
      native_.emplace(hello.allowed_cpus);
    } catch (const std::exception& error) {
      missing_.insert(fmt::format("native functions: {}", error.what()));
    }
  }

  void equip(unsigned rank, machine::Environment& environment) override {
    guarded([&] {
      if (ranks_.empty()) {
        host_.sample({});
        clock_ = {};
      }
      const fs::path folder = folder_ / std::to_string(rank);
      create_folders(folder);
      MeasuredRank& measured =
          ranks_.try_emplace(rank, job_, folder, clock_.seconds()).first->second;
      measured.profile = {.rank = rank,
                          .started = rounded(clock_.seconds()),
                          .asked_threads = job_.resources.threads.value_or(0)};
      if (hooks_) hooks_->equip(folder, environment);
    });
  }

  void started(const launch::RankRecord& record) override {
    guarded([&] {
      MeasuredRank& rank = ranks_.at(record.rank);
      rank.leader = record.process;
      rank.is_running = true;
      rank.gpus = record.gpus;
      rank.profile.bound_cpus = machine::count_cpu_list(record.cpu_list);
      if (!rank.gpus.empty() && !nvml_) nvml_.emplace();
      if (const auto stat = stat_of(record.process)) rank.tree.adopt(record.process, *stat);
    });
  }

  void ending(pid_t process) override {
    guarded([&] {
      const auto stat = stat_of(process);
      ending_owner_ = stat ? owner_of(process, *stat) : nullptr;
      ending_io_ = proc_.read(fmt::format("{}/io", process));
    });
  }

  void reaped(pid_t process, const rusage& usage) override {
    guarded([&] {
      MeasuredRank* rank = std::exchange(ending_owner_, nullptr);
      if (rank == nullptr) return;
      const double now = clock_.seconds();
      rank->tree.reaped(process, usage, ending_io_, now);
      if (process != rank->leader) return;
      rank->is_running = false;
      rank->profile.ended = rounded(now);
      if (std::ranges::none_of(ranks_, [](const auto& other) { return other.second.is_running; })) {
        sample_threads();
      }
    });
  }

  double sample() override {
    if (std::ranges::none_of(ranks_, [](const auto& rank) { return rank.second.is_running; })) {
      return least_sample_seconds;
    }
    if (clock_.seconds() >= due_) {
      guarded([&] {
        sample_threads();
        if (traffic_pace_.is_due(now_)) sample_traffic();
        survey_memory();
      });
      // A long job's intervals are long, and it needs fewer samples.
      due_ = std::max(thread_pace_.due(), now_ + std::min(interval_for(now_) / 16, 1.0));
    }
    if (native_) guarded([&] { native_->read(); });
    return std::clamp(due_ - clock_.seconds(), 0.001, PerfEvents::drain_seconds);
  }

  Json finish() override {
    TaskProfile task{.host = host_name_};
    guarded([&] {
      if (std::ranges::any_of(ranks_, [](const auto& rank) { return rank.second.is_running; })) {
        sample_threads();
      }
      sample_traffic();
    });
    task.seconds = rounded(now_);
    task.interval_seconds = interval_for(now_);
    guarded([&] {
      host_.finish(now_, task);
      for (auto& [number, rank] : ranks_) {
        task.ranks.push_back(finish_rank(rank));
      }
    });
    guarded([&] {
      const std::size_t most_calls = most_calls_of(job_, ranks_.size());
      scripts_.finish(most_calls, task.stacks);
      if (!native_) return;
      native_->read();
      native_->finish(most_calls, task.stacks);
      if (native_->has_lost_samples())
        missing_.insert("some time in native functions: the sampler fell behind");
    });
    task.cost_seconds = rounded(cost_seconds_);
    task.missing.assign(missing_.begin(), missing_.end());
    return to_json(task, Strings::text);
  }

 private:
  void guarded(const auto& work) {
    const double before = own_cpu_seconds();
    try {
      work();
    } catch (const std::exception& error) {
      if (!std::exchange(has_failed_, true))
        missing_.insert(fmt::format("some samples: {}", error.what()));
    }
    cost_seconds_ += own_cpu_seconds() - before;
  }

  std::optional<Stat> stat_of(pid_t process) {
    return parse_stat(proc_.read(fmt::format("{}/stat", process)));
  }

  /// An orphan becomes the task's child. If it has also left its session, only its variables tell.
  MeasuredRank* owner_of(pid_t process, const Stat& stat) {
    for (auto& [number, rank] : ranks_) {
      if (rank.tree.holds(process) || rank.tree.holds(stat.parent) || rank.leader == stat.session)
        return &rank;
    }
    if (stat.parent != getpid()) return nullptr;
    const std::string_view variables = proc_.read(fmt::format("{}/environ", process), true);
    for (auto& [number, rank] : ranks_) {
      const std::string mark = fmt::format("{}={}", profile_variable, rank.folder.string()) + '\0';
      if (variables.find(mark) != variables.npos) return &rank;
    }
    return nullptr;
  }

  /// Each process is looked at once, when its number is first listed.
  void adopt_newcomers() {
    std::vector<pid_t> listed = proc_.list_numbers(".");
    std::ranges::sort(listed);
    std::vector<std::pair<pid_t, Stat>> newcomers;
    for (const pid_t process : listed) {
      if (std::ranges::binary_search(listed_, process)) continue;
      if (const auto stat = stat_of(process)) newcomers.emplace_back(process, *stat);
    }
    std::ranges::stable_sort(newcomers, {},
                             [](const auto& found) { return found.second.start_ticks; });
    for (const auto& [process, stat] : newcomers) {
      if (MeasuredRank* rank = owner_of(process, stat)) rank->tree.adopt(process, stat);
    }
    listed_ = std::move(listed);
  }

  void sample_threads() {
    now_ = clock_.seconds();
    const Period period = thread_pace_.begin(now_);
    for (auto& [number, rank] : ranks_) {
      if (rank.mpi) rank.mpi->sample(period, rank.is_running);
    }
    if (host_.sample(period)) adopt_newcomers();
    for (auto& [number, rank] : ranks_) {
      rank.tree.sample(proc_, period);
    }
    thread_pace_.end();
  }

  void sample_traffic() {
    const Period period = traffic_pace_.begin(now_);
    std::optional<Connections> connections;
    for (auto& [number, rank] : ranks_) {
      sample_gpus(rank, period);
      rank.notes.sample(rank.tree, period);
      scripts_.read(rank.folder);
      // The shim gives an MPI's traffic, and exactly.
      if (job_.mpi && hooks_ && !hooks_->obstacle()) continue;
      const auto own = sockets_of(proc_, rank.tree.processes());
      if (own.empty()) continue;
      if (!connections) connections = list_connections();
      if (connections) {
        rank.sockets.sample(own, *connections, period);
      } else {
        missing_.insert("socket bytes: the kernel has no diagnostics for TCP");
      }
    }
    traffic_pace_.end();
  }

  void sample_gpus(MeasuredRank& rank, Period period) {
    std::uint64_t bytes = 0;
    for (const std::string& address : rank.gpus) {
      const auto use = nvml_->use_of(address);
      if (!use) missing_.insert("GPU use: NVML does not answer");
      if (!use) return;
      bytes += use->memory_bytes;
      rank.gpu.add(
          period.from, period.to,
          period.seconds() * use->busy_percent / 100 / static_cast<double>(rank.gpus.size()));
    }
    rank.profile.gpu_memory_bytes = std::max(rank.profile.gpu_memory_bytes, bytes);
  }

  void survey_memory() {
    if (now_ < survey_due_) return;
    const double began = own_cpu_seconds();
    for (auto& [number, rank] : ranks_) {
      if (round_cost_seconds_ == 0) rank.memory.begin_round(rank.tree);
    }
    bool is_over = true;
    for (auto& [number, rank] : ranks_) {
      while (rank.memory.is_in_round() && own_cpu_seconds() - began < survey_slice_seconds) {
        rank.memory.survey_next(proc_, rank.tree, nodes_);
      }
      is_over &= !rank.memory.is_in_round();
    }
    round_cost_seconds_ += own_cpu_seconds() - began;
    if (is_over)
      survey_due_ = now_ + survey_pace_.rest_after(std::exchange(round_cost_seconds_, 0));
  }

  RankProfile finish_rank(MeasuredRank& rank) {
    RankProfile& profile = rank.profile;
    if (rank.is_running) profile.ended = rounded(now_);
    rank.tree.finish(now_, profile);
    rank.memory.finish(profile);
    rank.sockets.finish(now_, profile.activity);
    rank.notes.finish(now_, profile, missing_);
    profile.activity.gpu = rank.gpu.finish(now_);
    if (rank.mpi) rank.mpi->finish(now_, profile, missing_);
    if (!rank.tree.has_seen_threads() && profile.ended - profile.started > 0.5) {
      missing_.insert("each thread's time: this kernel has no /proc/PID/schedstat");
    }
    if (hooks_ && hooks_->obstacle()) {
      missing_.insert("MPI calls and traffic: " + *hooks_->obstacle());
    } else if (!profile.mpi && job_.mpi) {
      missing_.insert(
          "MPI calls and traffic: a rank did not call MPI_Init, or did so without LD_PRELOAD");
    } else if (!profile.mpi && profile.has_runtime("mpi")) {
      missing_.insert(
          "MPI calls and traffic: Oarlock did not start the ranks; use -n and --mpi, not mpirun");
    }
    return std::move(profile);
  }

  const launch::Job& job_;
  std::string host_name_;
  fs::path folder_;
  Folder proc_;
  HostMeter host_;
  std::map<unsigned, unsigned> nodes_;
  std::optional<Hooks> hooks_;
  std::optional<NativeSamples> native_;
  ScriptSamples scripts_;
  std::optional<machine::Nvml> nvml_;
  std::map<unsigned, MeasuredRank> ranks_;
  std::vector<pid_t> listed_ = [this] {
    std::vector<pid_t> earlier = proc_.list_numbers(".");
    std::ranges::sort(earlier);
    return earlier;
  }();
  MeasuredRank* ending_owner_ = nullptr;
  std::string ending_io_;

  Stopwatch clock_;
  /// Of the last sample of the threads.
  double now_ = 0;
  double due_ = 0;
  Pace thread_pace_{0.007, least_sample_seconds};
  Pace traffic_pace_{0.004, 0.1};
  Pace survey_pace_{0.002, 0.25};
  double survey_due_ = 0.3;
  double round_cost_seconds_ = 0;
  double cost_seconds_ = 0;
  bool has_failed_ = false;
  std::set<std::string> missing_;
};

}  // namespace

std::unique_ptr<launch::Meter> open_meter(const launch::Job& job, const launch::Hello& hello,
                                          const machine::System& system) {
  return std::make_unique<TaskMeter>(job, hello, system);
}

}  // namespace oarlock::profile
