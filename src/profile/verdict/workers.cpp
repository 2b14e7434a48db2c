// A worker that got little to do must count, and a runtime's helper must not. Neither says which
// it is, so the rules go by what is usual.
#include "profile/verdict/workers.hpp"

namespace oarlock::profile {
namespace {

/// A BLAS starts its threads when it is loaded, and they spin for a while whether used or not.
constexpr double blas_spin_seconds = 0.3;
/// Shares of the busiest worker's time: for one of its own kind, and for any other.
constexpr double peer_share = 0.04;
constexpr double stranger_share = 0.25;
constexpr double least_work_seconds = 0.05;

double work_of(const Worker& worker, const RankProfile& rank, double interval) {
  if (worker.thread == worker.process || !rank.has_runtime("blas")) return worker.cpu_seconds;
  double seconds = 0;
  for (std::size_t at = 0; at < worker.running.size(); ++at) {
    if (static_cast<double>(at) * interval < worker.born + blas_spin_seconds) continue;
    seconds += (worker.running[at] - '0') * interval / 9;
  }
  return std::max(seconds, worker.cpu_seconds - blas_spin_seconds);
}

}  // namespace

std::vector<const Worker*> workers_of(const RankProfile& rank, double interval_seconds) {
  std::vector<const Worker*> workers;
  const bool children_work = total_of(rank.activity.parent) < 0.9 * total_of(rank.activity.cpu);
  for (const Worker& worker : rank.workers) {
    const bool hands_out = worker.is_parent && worker.thread == worker.process && children_work;
    if (!hands_out) workers.push_back(&worker);
  }
  if (workers.empty()) return workers;
  std::ranges::stable_sort(workers, {}, [](const Worker* worker) { return -worker->cpu_seconds; });
  const Worker& busiest = *workers.front();
  std::erase_if(workers, [&](const Worker* worker) {
    const bool is_peer = worker->name == busiest.name;
    const bool is_sibling =
        is_peer && worker->thread == worker->process && worker->is_forked && busiest.is_forked;
    const double least = busiest.cpu_seconds * (is_peer ? peer_share : stranger_share);
    return worker != &busiest && !is_sibling &&
           work_of(*worker, rank, interval_seconds) < std::max(least, least_work_seconds);
  });
  return workers;
}

unsigned most_at_once(const std::vector<const Worker*>& workers) {
  // Its birth and its end are each known only to a sample, so one that follows another may overlap.
  unsigned most = 0;
  for (const Worker* worker : workers) {
    const double middle = (worker->born + worker->ended) / 2;
    const auto alive = std::ranges::count_if(workers, [&](const Worker* other) {
      return other == worker || (other->born < middle && middle < other->ended);
    });
    most = std::max(most, static_cast<unsigned>(alive));
  }
  return most;
}

bool renews_threads(const RankProfile& rank) {
  std::vector<const Worker*> all;
  all.reserve(rank.workers.size());
  for (const Worker& worker : rank.workers)
    all.push_back(&worker);
  return rank.threads_seen >= std::uint64_t{2} * most_at_once(all);
}

}  // namespace oarlock::profile
