// A job's ranks on common intervals, each with the CPUs that it is measured against.
#pragma once

#include "profile/job_profile.hpp"

namespace oarlock::profile {

struct GridRank {
  const RankProfile* profile = nullptr;
  /// On the job's time axis.
  Activity activity;
  double started = 0;
  double ended = 0;
  std::vector<const Worker*> workers;
  /// How many CPUs it means to use, as far as it may. Ranks that outnumber their CPUs get a part.
  double cpus = 1;
  std::size_t pool = 0;
  /// Whether it was seen to start threads or processes in the place of others that had ended.
  bool renews_threads = false;
};

/// CPUs that some ranks share.
struct Pool {
  /// The one that lasted longest.
  const TaskProfile* task = nullptr;
  HostLoad load;
  double cpus = 1;
  /// The sums over its ranks.
  double taken_cpus = 0;
  Series job_cpu;
  Series job_queued;
  /// The CPU time of what is not the job.
  Series foreign;
};

/// It points into the profile.
struct Grid {
  explicit Grid(const JobProfile& job);

  double from(std::size_t at) const { return static_cast<double>(at) * interval; }
  double length(std::size_t at) const { return std::min(interval, seconds - from(at)); }

  double seconds;
  /// Long enough for a clock tick not to matter.
  double interval;
  std::size_t intervals;
  /// In the order of their numbers.
  std::vector<GridRank> ranks;
  std::vector<Pool> pools;
};

}  // namespace oarlock::profile
