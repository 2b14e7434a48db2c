// Follows the processes and threads of one rank.
#pragma once

#include <sys/resource.h>

#include <map>
#include <optional>
#include <vector>

#include "profile/measure/period.hpp"
#include "profile/measure/proc.hpp"
#include "profile/measurements.hpp"

namespace oarlock::profile {

/// The samples say when time was spent, and by whom. How much was spent comes from the kernel's
/// totals for children that have been waited for, so the shortest-lived process counts in full.
class ProcessTree {
 public:
  /// It keeps the details of the `most_workers` busiest threads.
  explicit ProcessTree(std::size_t most_workers) : most_workers_(most_workers) {}

  /// A parent must come before its children.
  void adopt(pid_t process, const Stat& stat);
  bool holds(pid_t process) const { return places_.contains(process); }
  std::vector<pid_t> processes() const;

  /// The threads of a process that have run lately.
  std::vector<pid_t> active_threads(pid_t process) const;

  /// The task has waited for this process. `io` is the last that its file of that name said.
  void reaped(pid_t process, const rusage& usage, std::string_view io, double now);

  void sample(Folder& proc, Period period);

  /// `seconds` are the task's.
  void finish(double seconds, RankProfile& rank);

  /// False if the kernel keeps no scheduler statistics.
  bool has_seen_threads() const { return threads_seen_ > 0; }

 private:
  struct Thread {
    Worker worker;
    Timeline running;
    Timeline queued;
    std::uint64_t slices = 0;
    double last_ran = 0;
    char state = 'R';
  };

  struct Process {
    pid_t number = 0;
    Stat stat;
    /// The nearest living process that it descends from, also if it has been orphaned; or 0.
    pid_t starter = 0;
    std::optional<double> first_seen;
    unsigned children_seen = 0;
    /// Whether it has done enough, or lived long enough, to make its starter a parent.
    bool is_substantial = false;
    bool is_parent = false;
    bool is_new = true;
    bool has_gone = false;
    std::map<pid_t, Thread> threads;
  };

  /// Of one sample.
  struct Sums {
    double cpu = 0;
    double parent = 0;
    double young = 0;
    double queued = 0;
    double blocked = 0;
    double switches = 0;
    double span = 0;
    bool is_led = false;
  };

  pid_t starter_of_orphan() const;
  void credit_starter(Process& process, Period period);
  void sample_process(Folder& proc, Process& process, Period period, Sums& sums);
  /// False if it has ended.
  bool sample_thread(Folder& proc, const Process& process, Thread& thread, Period period,
                     Sums& sums);
  void add_totals(Period period, const Sums& sums);
  void retire(Process& process, double now);
  void retire(const Process& process, Thread thread, double now);
  void keep_busiest();

  std::size_t most_workers_;
  /// In the order of their adoption, so a child that is waited for during a sample is missed for
  /// that sample, and never counted twice.
  std::vector<Process> processes_;
  std::map<pid_t, std::size_t> places_;
  std::vector<Thread> retired_;
  Spent reaped_;
  rusage reaped_usage_{};
  Spent total_;
  double now_ = 0;
  std::uint64_t threads_seen_ = 0;
  std::uint64_t involuntary_switches_ = 0;
  Timeline cpu_, system_, parent_, young_, queued_, blocked_, span_, lead_span_, lead_cpu_;
  Timeline switches_, writes_, pipe_bytes_, disk_bytes_;
};

}  // namespace oarlock::profile
