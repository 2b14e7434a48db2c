// What a task's meter measures, as the job's record keeps it (docs/formats.md).
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/mpi_measurements.hpp"
#include "profile/series.hpp"
#include "profile/stack_measurements.hpp"

namespace oarlock::profile {

/// One thread.
struct Worker {
  std::string name;
  int process = 0;
  int thread = 0;
  /// Its process had children that worked, or is a copy of its parent.
  bool is_parent = false;
  bool is_forked = false;
  double born = 0;
  double ended = 0;
  double cpu_seconds = 0;
  /// Ready to run, but without a CPU; and in an uninterruptible wait, as for a disk.
  double queued_seconds = 0;
  double blocked_seconds = 0;
  std::uint64_t voluntary_switches = 0;
  std::uint64_t involuntary_switches = 0;
  /// A digit for each interval: the ninths of it that were spent on a CPU, and queued for one.
  std::string running;
  std::string queued;

  void fields(auto& field) {
    field("name", name);
    field("process", process);
    field("thread", thread);
    field("is_parent", is_parent);
    field("is_forked", is_forked);
    field("born", born);
    field("ended", ended);
    field("cpu_seconds", cpu_seconds);
    field("queued_seconds", queued_seconds);
    field("blocked_seconds", blocked_seconds);
    field("voluntary_switches", voluntary_switches);
    field("involuntary_switches", involuntary_switches);
    field("running", running);
    field("queued", queued);
  }
};

/// Of all the processes of a rank. Each is in seconds, unless it is a count or bytes.
struct Activity {
  Series cpu;
  /// Parts of `cpu`: in the kernel, in processes that have children, and in newborn threads.
  Series system;
  Series parent;
  Series young;
  Series gc;
  Series queued;
  Series blocked;
  /// How long the busiest thread of each sample wanted a CPU.
  Series span;
  /// The parts of `span` and `cpu` from samples in which that thread was the program's main one.
  Series lead_span;
  Series lead_cpu;
  /// Voluntary ones.
  Series switches;
  /// Calls of write(2), and TCP segments with data.
  Series writes;
  Series segments;
  Series pipe_bytes;
  Series socket_bytes;
  Series disk_bytes;
  /// In MPI_Init, in calls that communicate, in MPI-IO, and in MPI_Finalize.
  Series mpi_start;
  Series mpi;
  Series mpi_file;
  Series mpi_end;
  /// While a kernel ran on the rank's GPUs.
  Series gpu;

  void fields(auto& field) {
    field("cpu", cpu);
    field("system", system);
    field("parent", parent);
    field("young", young);
    field("gc", gc);
    field("queued", queued);
    field("blocked", blocked);
    field("span", span);
    field("lead_span", lead_span);
    field("lead_cpu", lead_cpu);
    field("switches", switches);
    field("writes", writes);
    field("segments", segments);
    field("pipe_bytes", pipe_bytes);
    field("socket_bytes", socket_bytes);
    field("disk_bytes", disk_bytes);
    field("mpi_start", mpi_start);
    field("mpi", mpi);
    field("mpi_file", mpi_file);
    field("mpi_end", mpi_end);
    field("gpu", gpu);
  }
};

/// A loop, pipeline stage or task of the library, as in oarlock::StageStatistics.
struct MeasuredStage {
  std::string name;
  double seconds = 0;
  double busy_seconds = 0;
  double waiting_seconds = 0;
  double idle_seconds = 0;
  std::uint64_t chunks = 0;
  double imbalance = 0;

  void fields(auto& field) {
    field("name", name);
    field("seconds", seconds);
    field("busy_seconds", busy_seconds);
    field("waiting_seconds", waiting_seconds);
    field("idle_seconds", idle_seconds);
    field("chunks", chunks);
    field("imbalance", imbalance);
  }
};

struct LibraryUse {
  /// The time of a team's workers that had no work while a loop ran.
  double waiting_seconds = 0;
  std::vector<MeasuredStage> stages;
  std::uint64_t cache_hits = 0;
  std::uint64_t cache_misses = 0;
  std::uint64_t bytes_requested = 0;
  std::uint64_t bytes_read = 0;

  void fields(auto& field) {
    field("waiting_seconds", waiting_seconds);
    field("stages", stages);
    field("cache_hits", cache_hits);
    field("cache_misses", cache_misses);
    field("bytes_requested", bytes_requested);
    field("bytes_read", bytes_read);
  }
};

/// Times count from the start of its task's first rank.
struct RankProfile {
  unsigned rank = 0;
  double started = 0;
  double ended = 0;
  /// The threads that the user asked for, or 0; and how many CPUs it was bound to, or 0.
  unsigned asked_threads = 0;
  unsigned bound_cpus = 0;
  /// Those of `r`, `python`, `blas`, `openmp` and `mpi` that its processes had loaded.
  std::vector<std::string> runtimes;
  std::uint64_t threads_seen = 0;
  std::uint64_t voluntary_switches = 0;
  std::uint64_t involuntary_switches = 0;
  std::uint64_t minor_faults = 0;
  std::uint64_t major_faults = 0;
  std::uint64_t read_bytes = 0;
  std::uint64_t written_bytes = 0;
  /// The peak of the sum of proportional set sizes, or of one process's resident size.
  std::uint64_t memory_bytes = 0;
  /// The least part of its memory that lay on other NUMA nodes than its threads.
  double remote_share = 0;
  std::uint64_t gpu_memory_bytes = 0;
  /// The busiest ones, in the order of their birth.
  std::vector<Worker> workers;
  Activity activity;
  std::optional<MpiUse> mpi;
  std::optional<LibraryUse> library;

  bool has_runtime(std::string_view name) const { return std::ranges::count(runtimes, name) > 0; }

  void fields(auto& field) {
    field("rank", rank);
    field("started", started);
    field("ended", ended);
    field("asked_threads", asked_threads);
    field("bound_cpus", bound_cpus);
    field("runtimes", runtimes);
    field("threads_seen", threads_seen);
    field("voluntary_switches", voluntary_switches);
    field("involuntary_switches", involuntary_switches);
    field("minor_faults", minor_faults);
    field("major_faults", major_faults);
    field("read_bytes", read_bytes);
    field("written_bytes", written_bytes);
    field("memory_bytes", memory_bytes);
    field("remote_share", remote_share);
    field("gpu_memory_bytes", gpu_memory_bytes);
    field("workers", workers);
    field("activity", activity);
    field("mpi", mpi);
    field("library", library);
  }
};

/// Of the CPUs that a task may use, whoever ran there.
struct HostLoad {
  Series busy;
  /// By a hypervisor.
  Series stolen;
  Series io_wait;
  /// Under a cgroup's quota.
  Series throttled;
  /// Processes and threads that were started on the host.
  Series starts;

  void fields(auto& field) {
    field("busy", busy);
    field("stolen", stolen);
    field("io_wait", io_wait);
    field("throttled", throttled);
    field("starts", starts);
  }
};

struct TaskProfile {
  std::string host;
  /// Such as "0-3,8".
  std::string allowed_cpus;
  /// The tightest quota, in CPUs, and its file.
  std::optional<double> quota;
  std::string quota_file;
  double seconds = 0;
  /// Of each number in a series.
  double interval_seconds = 0;
  /// The meter's own CPU time.
  double cost_seconds = 0;
  HostLoad load;
  std::vector<RankProfile> ranks;
  std::vector<Stacks> stacks;
  /// What could not be measured, and why.
  std::vector<std::string> missing;

  void fields(auto& field) {
    field("host", host);
    field("allowed_cpus", allowed_cpus);
    field("quota", quota);
    field("quota_file", quota_file);
    field("seconds", seconds);
    field("interval_seconds", interval_seconds);
    field("cost_seconds", cost_seconds);
    field("load", load);
    field("ranks", ranks);
    field("stacks", stacks);
    field("missing", missing);
  }
};

}  // namespace oarlock::profile
