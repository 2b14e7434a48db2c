// Unless priorities are given, TCP has a class of its own, with the same weight as the rest.
#include "fabric/simulate/priorities.hpp"

#include <map>

namespace oarlock::fabric {

Priorities::Priorities(const SimulatedJobs& workload, const TransferSchedule& schedule,
                       const Settings& settings, unsigned detours) {
  const bool sets_tcp_apart =
      workload.tcp_jobs > 0 && std::ranges::all_of(workload.scenario.jobs, [](const auto& job) {
        return job.priority == 0;
      });
  struct Class {
    bool is_lossless = false;
    std::uint8_t first = 0;
  };
  std::map<std::pair<bool, std::int64_t>, Class> classes;
  std::vector<const Class*> class_of_step;
  for (std::size_t job = 0; job < schedule.job_ends.size(); ++job) {
    const bool is_tcp = workload.is_tcp(job);
    while (class_of_step.size() < schedule.job_ends[job]) {
      Class& its =
          classes[{!(is_tcp && sets_tcp_apart), schedule.steps[class_of_step.size()].priority}];
      its.is_lossless |= settings.has_pfc && !is_tcp;
      class_of_step.push_back(&its);
    }
  }
  if (classes.size() > most_priorities)
    throw_input_error("the traffic has {} priorities, and a port has 8", classes.size());
  const std::vector<double> shares =
      settings.weights.value_or(std::vector(sets_tcp_apart ? classes.size() : 0, 1.0));
  if (!shares.empty() && !classes.empty() && shares.size() != classes.size())
    throw_input_error("--weights has {} numbers, and the traffic {} {}", shares.size(),
                      classes.size(), classes.size() == 1 ? "priority" : "priorities");

  const auto pausable = static_cast<std::size_t>(
      std::ranges::count_if(classes, [](const auto& entry) { return entry.second.is_lossless; }));
  const std::size_t spare = (most_priorities - classes.size()) / std::max<std::size_t>(pausable, 1);
  if (detours > 0 && spare == 0)
    throw InputError("--deadlock prevent needs a spare queue for each of the traffic's priorities");
  for (std::size_t above = classes.size(); auto& [key, its] : classes) {
    --above;
    its.first = static_cast<std::uint8_t>(count);
    const std::size_t extra = its.is_lossless ? std::min<std::size_t>(detours, spare) : 0;
    for (std::size_t level = 0; level <= extra; ++level, ++count) {
      // A last queue that must take the further detours as well cannot be allowed to pause.
      if (its.is_lossless && (level < extra || extra == detours)) lossless |= 1U << count;
      if (!shares.empty()) weights.push_back(shares[above]);
    }
  }
  count = std::max(count, 1U);
  for (const Class* its : class_of_step)
    of_step.push_back(its->first);
}

}  // namespace oarlock::fabric
