// A program that runs one thread and was not asked for more loses nothing by the host's other CPUs.
#include "profile/verdict/grid.hpp"

#include <cmath>
#include <map>

#include "machine/fields.hpp"
#include "profile/verdict/workers.hpp"

namespace oarlock::profile {
namespace {

constexpr double least_grid_seconds = 0.1;

template <class Struct>
Struct on_grid(Struct all, const TaskProfile& task, double delay, double interval) {
  const auto move = [&](const char*, Series& series) {
    series = resample(series, task.interval_seconds, task.seconds, interval, delay);
  };
  all.fields(move);
  return all;
}

/// The threads that want a CPU for a quarter of the rank's time, seen one by one or not.
double usual_threads(const GridRank& rank, const Grid& grid) {
  std::vector<double> counts;
  for (std::size_t at = 0; at < grid.intervals; ++at) {
    if (grid.from(at) < rank.started - grid.interval || grid.from(at) >= rank.ended) continue;
    counts.push_back((amount_at(rank.activity.cpu, at) + amount_at(rank.activity.queued, at)) /
                     grid.interval);
  }
  std::ranges::sort(counts);
  return counts.empty() ? 0 : std::round(counts[counts.size() * 3 / 4]);
}

/// The host's counters tick, so they exceed the job's own here and fall short there.
void find_foreign_load(Pool& pool, std::size_t intervals) {
  for (std::size_t at = 0; at < intervals; ++at) {
    pool.foreign.push_back(std::max(amount_at(pool.load.busy, at) - pool.job_cpu[at], 0.0));
  }
  const double whole = std::max(total_of(pool.load.busy) - total_of(pool.job_cpu), 0.0);
  const double found = total_of(pool.foreign);
  for (double& seconds : pool.foreign) {
    if (found > whole) seconds *= whole / found;
  }
}

}  // namespace

Grid::Grid(const JobProfile& job)
    : seconds(job.seconds),
      interval(std::max(interval_for(job.seconds), least_grid_seconds)),
      intervals(static_cast<std::size_t>(std::ceil(job.seconds / interval))) {
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  for (std::size_t number = 0; number < job.tasks.size(); ++number) {
    const TaskProfile& task = job.tasks[number];
    const double delay = job.delays[number];
    const auto [place, is_new] = places.try_emplace({task.host, task.allowed_cpus}, pools.size());
    Pool& pool = is_new ? pools.emplace_back() : pools[place->second];
    if (is_new || task.seconds > pool.task->seconds) {
      pool.task = &task;
      pool.load = on_grid(task.load, task, delay, interval);
      pool.cpus = std::max(machine::count_cpu_list(task.allowed_cpus), 1U);
      pool.job_cpu.resize(intervals);
      pool.job_queued.resize(intervals);
    }
    for (const RankProfile& profile : task.ranks) {
      GridRank rank{.profile = &profile,
                    .activity = on_grid(profile.activity, task, delay, interval),
                    .started = delay + profile.started,
                    .ended = delay + profile.ended,
                    .workers = workers_of(profile, task.interval_seconds),
                    .pool = place->second,
                    .renews_threads = renews_threads(profile)};
      const double wanted =
          std::max<double>({1.0, 1.0 * profile.asked_threads, 1.0 * most_at_once(rank.workers),
                            usual_threads(rank, *this)});
      rank.cpus = std::min(wanted, profile.bound_cpus > 0 ? profile.bound_cpus : pool.cpus);
      pool.taken_cpus += rank.cpus;
      for (std::size_t at = 0; at < intervals; ++at) {
        pool.job_cpu[at] += amount_at(rank.activity.cpu, at);
        pool.job_queued[at] += amount_at(rank.activity.queued, at);
      }
      ranks.push_back(std::move(rank));
    }
  }
  for (GridRank& rank : ranks) {
    rank.cpus *= std::min(pools[rank.pool].cpus / pools[rank.pool].taken_cpus, 1.0);
  }
  for (Pool& pool : pools) {
    pool.taken_cpus = std::min(pool.taken_cpus, pool.cpus);
    find_foreign_load(pool, intervals);
  }
  std::ranges::sort(ranks, {}, [](const GridRank& rank) { return rank.profile->rank; });
}

}  // namespace oarlock::profile
