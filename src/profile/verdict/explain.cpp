// One function for each cause.
#include "profile/verdict/explain.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text/units.hpp"

namespace oarlock::profile {
namespace {

using fmt::format;

struct Words {
  std::string evidence;
  std::string advice;
};

std::string count_of(double amount) {
  return format_count(static_cast<std::uint64_t>(std::clamp(amount, 0.0, 1e19)));
}

std::string size_of(double bytes) {
  return format_size(static_cast<std::uint64_t>(std::clamp(bytes, 0.0, 1e19)));
}

class Explainer {
 public:
  Explainer(const JobProfile& job, const Grid& grid, const Losses& losses)
      : job_(job), grid_(grid), losses_(losses) {
    for (const GridRank& rank : grid.ranks) {
      cpus_ += rank.cpus;
      if (rank.workers.size() > widest_->workers.size()) widest_ = &rank;
    }
  }

  Words imbalance_words() const {
    if (is_between_ranks()) {
      const std::vector<double>& seconds = losses_.computing_seconds;
      const auto [least, most] = std::ranges::minmax_element(seconds);
      const auto number = [&](auto place) {
        return grid_.ranks[place - seconds.begin()].profile->rank;
      };
      return {
          format(
              "Rank {} worked for {} and rank {} for {}; ranks waited {} in all for slower ones.",
              number(most), format_seconds(*most), number(least), format_seconds(*least),
              format_seconds(losses_.uses[imbalance])),
          "Divide the work among the ranks by its cost, not by its count, or deal it out in "
          "small pieces in turn. If the slow rank changes from step to step, synchronise less "
          "often."};
    }
    const auto& workers = widest_->workers;
    std::string evidence = format("Workers were idle for {} while others still worked",
                                  format_seconds(losses_.uses[imbalance]));
    if (workers.size() > 1) {
      evidence += format("; the busiest of {} used {} of CPU time, and the least busy {}",
                         workers.size(), format_seconds(workers.front()->cpu_seconds),
                         format_seconds(workers.back()->cpu_seconds));
    }
    return {
        evidence + "." + worst_stage(),
        in_own_terms("Hand out tasks as workers fall free: mclapply(mc.preschedule = FALSE), or "
                     "parLapplyLB on a cluster. Or shuffle them, and put the longest first.",
                     "Hand out tasks as workers fall free: imap_unordered or map with "
                     "chunksize=1, the longest first.",
                     "Give the loop schedule(dynamic) or schedule(guided).",
                     "Hand out the work in smaller pieces from one queue, the longest first.")};
  }

  Words serial_words() const {
    if (is_between_ranks()) {
      return {
          format("The other ranks waited {} each for rank 0 before they began to work.",
                 format_seconds(losses_.uses[serial] / std::max(cpus_ - grid_.ranks[0].cpus, 1.0))),
          "Let each rank read or make its own part of the input, with MPI-IO or from a file of its "
          "own."};
    }
    if (losses_.turn_seconds > losses_.uses[serial] / 2) {
      return {
          format("{} threads took turns: together they kept {:.1f} of {:.3g} CPUs busy.",
                 widest_->workers.size(), total(&Activity::cpu) / grid_.seconds, cpus_),
          uses("python")
              ? "Python's threads share one lock. Use ProcessPoolExecutor or multiprocessing, or "
                "move the loop into NumPy."
              : "They probably wait for one lock. Hold it for less, or give each thread its own "
                "data."};
    }
    const double alone = std::min(
        losses_.uses[serial] / std::max(cpus_ - static_cast<double>(grid_.ranks.size()), 1.0),
        grid_.seconds);
    return {format("For about {} of {}, the main thread worked alone on {:.3g} CPUs.",
                   format_seconds(alone), format_seconds(grid_.seconds), cpus_),
            in_own_terms(
                "Move that part into the function that the workers run, or give it an mclapply of "
                "its own.",
                "Move that part into the function that the pool runs.",
                "Put that part in a parallel region; if it is in one, thread 0 has too much of it, "
                "so try schedule(dynamic).",
                "Run that part in parallel too, or ask for fewer threads.")};
  }

  Words communication_words() const {
    double calls = 0;
    std::optional<CallUse> slowest;
    for (const CallUse& call : job_.mpi_calls()) {
      if (call.name.starts_with("MPI_Init") || call.name == "MPI_Finalize") continue;
      calls += static_cast<double>(call.calls);
      if (!slowest) slowest = call;
    }
    const CallUse call = slowest.value_or(CallUse{"MPI", 1});
    const auto ranks = static_cast<double>(grid_.ranks.size());
    const double each = call.seconds / std::max(static_cast<double>(call.calls), 1.0);
    return {format("Even the rank that waited least spent {} in MPI. A rank made {} calls; {} took "
                   "longest, at {} each.",
                   format_seconds(losses_.uses[communication] / cpus_), count_of(calls / ranks),
                   call.name, format_seconds(each)),
            each < 50e-6
                ? format("The calls are many and short: gather their data, and call {} less often.",
                         call.name)
                : format("Send less with {}, or overlap it with computation through its "
                         "non-blocking form. "
                         "Fewer ranks with more threads also send less.",
                         call.name)};
  }

  Words fine_grain_words() const {
    const bool starts = losses_.start_seconds > losses_.uses[fine_grain] / 2;
    double seen = 0;
    for (const GridRank& rank : grid_.ranks)
      seen += static_cast<double>(rank.profile->threads_seen);
    const std::string what =
        starts ? format(
                     "Samples caught {} of the job's processes and threads, and the host as a "
                     "whole started {}",
                     count_of(seen), count_of(total(&HostLoad::starts)))
               : format("Threads went to sleep {} times", count_of(total(&Activity::switches)));
    return {
        format("{} in {}. {}", what, format_seconds(grid_.seconds), overhead()),
        in_own_terms(
            starts
                ? "Fork once for each worker, not for each task: mclapply(mc.preschedule = TRUE)."
                : "Send each worker one large batch: parLapply rather than clusterApply or "
                  "clusterApplyLB, or a larger chunk.size.",
            starts ? "Keep one Pool for all tasks, and give map a chunksize."
                   : "Give map or imap a chunksize, or submit batches, so that a task takes 10 ms "
                     "or more.",
            "Make the outer loop the parallel one, or use larger chunks.",
            starts ? "Start the workers once, and give each many tasks."
                   : "Hand out work in batches that take a millisecond or more.")};
  }

  Words copying_words() const {
    const char* general =
        "Give the workers the data once, by fork or in shared memory, and send only indices.";
    return {
        format("{} went through pipes and sockets. {}",
               size_of(total(&Activity::pipe_bytes) + total(&Activity::socket_bytes)), overhead()),
        in_own_terms(
            "Write x <- oarlock::share(x), and workers on this host get x without a copy, also "
            "through clusterExport; or use mclapply. A function also takes its environment along.",
            "Give the workers the data once, as a global before the fork, through the pool's "
            "initializer or in shared_memory. Send only indices, and return little.",
            general, general)};
  }

  Words stall_words() const {
    std::string evidence =
        format("For about {} of {}, threads neither ran nor waited for a CPU or a disk.",
               format_seconds(losses_.uses[stall] / cpus_), format_seconds(grid_.seconds));
    if (total(&Activity::segments) < 20) {
      return {evidence,
              "Look for sleeps, polling, locks, and waits for input or for another host."};
    }
    const char* general =
        "If replies take about 40 ms, Nagle's rule holds them: set TCP_NODELAY, or write each "
        "message at once. "
        "Otherwise keep several requests in flight.";
    return {
        evidence + format(" They sent {} TCP segments.", count_of(total(&Activity::segments))),
        in_own_terms(
            "Nagle's rule may hold the messages: set options(socketOptions = \"no-delay\") before "
            "makeCluster, and in the workers through rscript_args. Or send fewer, larger tasks.",
            general, general, general)};
  }

  Words oversubscription_words() const {
    const double ready = (total(&Activity::cpu) + total(&Activity::queued)) / grid_.seconds;
    double switches = 0;
    for (const GridRank& rank : grid_.ranks)
      switches += static_cast<double>(rank.profile->involuntary_switches);
    std::string evidence = format(
        "On average {:.1f} threads wanted {:.3g} CPUs. They queued for {} and were preempted {} "
        "times. "
        "The loss is an upper bound.",
        ready, cpus_, format_seconds(total(&Activity::queued)), count_of(switches));
    if (static_cast<double>(grid_.ranks.size()) > cpus_ + 0.01) {
      return {evidence, format("Run at most one rank for each CPU: -n {:.0f}.", cpus_)};
    }
    if (ready < 1.1 * cpus_ && total(&Activity::cpu) < 0.75 * cpus_ * grid_.seconds) {
      return {evidence,
              "They seem bound to the same CPUs. Unset OMP_PROC_BIND and GOMP_CPU_AFFINITY, or try "
              "--bind none."};
    }
    const bool has_threads = std::ranges::any_of(
        widest_->workers, [](const Worker* worker) { return worker->thread != worker->process; });
    if (has_threads && (uses("blas") || uses("openmp"))) {
      return {evidence,
              "Workers times threads must not exceed the CPUs. Give each worker one thread before "
              "it starts: "
              "--env OMP_NUM_THREADS=1 --env OPENBLAS_NUM_THREADS=1 --env MKL_NUM_THREADS=1."};
    }
    return {evidence, format("Start no more workers than CPUs: {:.0f} here. A rank finds its share "
                             "in OARLOCK_THREADS.",
                             widest_->cpus)};
  }

  Words throttling_words() const {
    const Pool& pool = *std::ranges::max_element(
        grid_.pools, {}, [](const Pool& each) { return total_of(each.load.throttled); });
    const double quota = pool.task->quota.value_or(0);
    return {format("The quota of {:.3g} CPUs in {} stopped the job in {:.0f}% of its periods.",
                   quota, printable(pool.task->quota_file),
                   std::min(100 * total_of(pool.load.throttled) / grid_.seconds, 100.0)),
            quota < 1 || pool.taken_cpus <= quota
                ? "Raise the container's CPU limit, or move the other work out of it."
                : format("Raise the container's CPU limit, or use at most {:.0f} workers or "
                         "threads in all.",
                         std::floor(quota))};
  }

  Words gc_words() const {
    return {
        format("The garbage collector ran for {}, of {} of CPU time.",
               format_seconds(total(&Activity::gc)), format_seconds(total(&Activity::cpu))),
        uses("r")
            ? "Allocate less: fill vectors made beforehand, vectorise, and keep fewer small "
              "objects alive. "
              "Or start with a larger heap: --env R_NSIZE=20M --env R_VSIZE=1G."
            : "Call gc.freeze() once the long-lived objects exist, and gc.disable() while making "
              "many; or keep the data in NumPy arrays."};
  }

  Words storage_words() const {
    double read = 0;
    double written = 0;
    for (const GridRank& rank : grid_.ranks) {
      read += static_cast<double>(rank.profile->read_bytes);
      written += static_cast<double>(rank.profile->written_bytes);
    }
    const char* advice =
        written >= read ? "Write in large blocks, sync once at the end, and use a local disk."
        : widest_->profile->library
            ? "Give it more --memory, so that less is read again, or a faster disk."
            : "Read in large blocks and ahead of their use, on several threads, or from a faster "
              "disk.";
    return {format("It waited for storage for about {}, having read {} and written {}.",
                   format_seconds(losses_.uses[storage] / cpus_), size_of(read), size_of(written)),
            advice};
  }

  Words remote_memory_words() const {
    const GridRank& rank = *std::ranges::max_element(
        grid_.ranks, {}, [](const GridRank& each) { return each.profile->remote_share; });
    return {format("At least {:.0f}% of rank {}'s memory lay on other NUMA nodes than its threads. "
                   "The loss is an estimate.",
                   100 * rank.profile->remote_share, rank.profile->rank),
            "Let each thread fill the data that it will use, and bind the threads. Or run a rank "
            "for each node, "
            "or start the program under numactl --interleave=all."};
  }

  Words busy_machine_words() const {
    double foreign = 0;
    for (const Pool& pool : grid_.pools)
      foreign += total_of(pool.foreign);
    return {format("Other processes kept {:.1f} of the job's CPUs busy, and a hypervisor took "
                   "{:.1f}. Its threads queued for {}.",
                   foreign / grid_.seconds, total(&HostLoad::stolen) / grid_.seconds,
                   format_seconds(total(&Activity::queued))),
            "This says nothing about the program. Measure again when the machine is quiet, or on "
            "CPUs of its own."};
  }

 private:
  double total(Series Activity::* series) const {
    double sum = 0;
    for (const GridRank& rank : grid_.ranks)
      sum += total_of(rank.activity.*series);
    return sum;
  }

  double total(Series HostLoad::* series) const {
    double sum = 0;
    for (const Pool& pool : grid_.pools)
      sum += total_of(pool.load.*series);
    return sum;
  }

  bool uses(std::string_view runtime) const {
    return std::ranges::any_of(
        grid_.ranks, [&](const GridRank& rank) { return rank.profile->has_runtime(runtime); });
  }

  bool is_between_ranks() const {
    return grid_.ranks.size() > 1 &&
           losses_.between_ranks_seconds > (losses_.uses[imbalance] + losses_.uses[serial]) / 2;
  }

  const char* in_own_terms(const char* r, const char* python, const char* openmp,
                           const char* other) const {
    return uses("r") ? r : uses("python") ? python : uses("openmp") ? openmp : other;
  }

  std::string overhead() const {
    const double cpu = std::max(total(&Activity::cpu), 1e-3);
    return format("The kernel took {:.0f}% of the CPU time, and the parent {:.0f}%.",
                  100 * total(&Activity::system) / cpu, 100 * total(&Activity::parent) / cpu);
  }

  std::string worst_stage() const {
    const auto& library = widest_->profile->library;
    if (!library || library->stages.empty()) return {};
    const MeasuredStage& stage =
        *std::ranges::max_element(library->stages, {}, &MeasuredStage::waiting_seconds);
    return format(" They waited longest in {}, for {}.", quote(stage.name),
                  format_seconds(stage.waiting_seconds));
  }

  const JobProfile& job_;
  const Grid& grid_;
  const Losses& losses_;
  double cpus_ = 0;
  const GridRank* widest_ = &grid_.ranks.front();
};

}  // namespace

launch::Finding explain(Use cause, const JobProfile& job, const Grid& grid, const Losses& losses) {
  using E = Explainer;
  // In the order of Use.
  constexpr std::array<Words (E::*)() const, use_count - imbalance> explainers{
      &E::imbalance_words, &E::serial_words,  &E::communication_words,    &E::fine_grain_words,
      &E::copying_words,   &E::stall_words,   &E::oversubscription_words, &E::throttling_words,
      &E::gc_words,        &E::storage_words, &E::remote_memory_words,    &E::busy_machine_words};
  auto [evidence, advice] = (Explainer(job, grid, losses).*explainers.at(cause - imbalance))();
  return {std::string(use_names[cause]), std::move(evidence), std::move(advice)};
}

}  // namespace oarlock::profile
