// In each interval, a rank's CPUs were either used or idle. The causes take from those two amounts
// in turn, the best attested first, so no second is blamed twice. docs/profile.md gives the rules.
#include "profile/verdict/losses.hpp"

#include <numeric>

namespace oarlock::profile {
namespace {

/// For each second of CPU time.
constexpr double many_starts = 40;
constexpr double many_switches = 1000;
constexpr double many_bytes = 30e6;
/// Data that wakes its reader in smaller pieces than this is a stream of small messages.
constexpr double bulk_bytes_per_switch = 3000;
/// Passing work around matters only if the kernel and the parent take this part of the CPU time.
constexpr double heavy_overhead = 0.25;
constexpr double crowded_threads_per_cpu = 1.7;
/// Reads at this rate keep a thread waiting, even if it does so asleep, as under io_uring.
constexpr double fast_reads_per_second = 20e6;
/// A hypervisor counts as stolen what it takes to wake an idle CPU or to supply a new page, up to
/// about this much. That is the job's own doing.
constexpr double wake_seconds = 250e-6;
constexpr double fault_seconds = 40e-6;
/// It can steal only from a thread that wants to run, and is taken to leave it a tenth of the time.
constexpr double most_stolen_per_cpu_second = 9;
/// An estimate: remote memory is about half as slow again.
constexpr double remote_penalty = 1.0 / 3;

double part_of(double amount, double whole) {
  return whole > 0 ? std::clamp(amount / whole, 0.0, 1.0) : 0;
}

/// One rank in one interval.
class Cell {
 public:
  Cell(const Grid& grid, const GridRank& rank, std::size_t at)
      : rank_(rank), pool_(grid.pools[rank.pool]), at_(at), length_(grid.length(at)) {
    const Activity& activity = rank.activity;
    const double from = grid.from(at);
    const double early = std::clamp(rank.started - from, 0.0, length_);
    late_ = std::clamp(from + length_ - rank.ended, 0.0, length_ - early);
    double left = length_ - early - late_;
    const auto spend = [&](const Series& series) {
      const double seconds = std::clamp(here(series), 0.0, left);
      left -= seconds;
      return seconds;
    };
    starting_ = early + spend(activity.mpi_start);
    talking_ = spend(activity.mpi);
    filing_ = spend(activity.mpi_file);
    ending_ = spend(activity.mpi_end);
    computing_ = left;

    // A rank spins in an MPI call, for as much of the time as it gets a CPU. In MPI_Init, in
    // MPI_Finalize and in MPI-IO it may sleep, so there the limit on what is left must do.
    const double cpu = here(activity.cpu);
    const double granted = cpu > 0 ? cpu / (cpu + here(activity.queued)) : 0;
    const double in_mpi = starting_ - early + talking_ + filing_ + ending_;
    const double spun = talking_ * granted +
                        std::min(in_mpi - talking_,
                                 std::max(cpu - computing_ * rank.cpus - talking_ * granted, 0.0));
    used_ = std::clamp(cpu - spun, 0.0, slot());
    idle_ = slot() - used_;
  }

  /// The time in which it waited for other ranks, or had ended.
  double waiting() const { return talking_ + ending_ + late_; }
  double talking() const { return talking_; }
  double computing() const { return computing_; }
  const Uses& uses() const { return uses_; }

  /// What is not the program's doing.
  void blame_host() {
    const double unused = std::max(slot() - here(rank_.activity.cpu), 0.0);
    const double own_part = rank_.cpus / pool_.taken_cpus;
    take_idle(start_up, starting_ * rank_.cpus);
    take_idle(throttling, std::min({unused, here(pool_.load.throttled) * rank_.cpus,
                                    here(rank_.activity.queued)}));
    const double displaced =
        here(rank_.activity.queued) * part_of(here(pool_.foreign), here(pool_.job_queued));
    const Activity& activity = rank_.activity;
    const double faults = static_cast<double>(rank_.profile->minor_faults) *
                          part_of(nearby(activity.system), 5 * total_of(activity.system));
    const double induced = here(activity.switches) * wake_seconds + faults * fault_seconds;
    const double stolen = std::clamp(here(pool_.load.stolen) * own_part - induced, 0.0,
                                     most_stolen_per_cpu_second * here(activity.cpu));
    take_idle(busy_machine, std::min(unused, displaced + stolen));
  }

  /// Sets aside the idle time that is a wait for other ranks, and blames the rest.
  void blame_rank(Losses& losses) {
    take_idle(storage, filing_ * rank_.cpus);
    const double awaiting = std::min(idle_, waiting() * rank_.cpus);
    idle_ -= awaiting;
    // Waiting for a GPU that is at work loses nothing.
    take_idle(work, here(rank_.activity.gpu) * rank_.cpus);
    if (!blame_storage()) blame_overhead(losses);
    blame_crowding();
    take_used(gc, here(rank_.activity.gc));
    take_used(remote_memory, used_ * rank_.profile->remote_share * remote_penalty);
    take_used(work, used_);
    blame_idle_workers(losses);
    idle_ = awaiting;
  }

  /// `least` is the rank that waited least, and so held up the others. What even that one spent in
  /// MPI is the cost of communicating.
  void blame_waits(const Cell& least, Use unevenness, Losses& losses) {
    if (is_crowded()) take_idle(oversubscription, (talking_ + ending_) * rank_.cpus);
    const double common = std::min(least.talking(), talking_);
    take_idle(communication, common * rank_.cpus);
    take_idle(start_up, (least.waiting() - common) * rank_.cpus);
    // Whatever delays that rank delays this one as long.
    for (const Use use : {start_up, throttling, busy_machine, storage, stall}) {
      if (&least != this) take_idle(use, least.uses_[use] / least.rank_.cpus * rank_.cpus);
    }
    losses.between_ranks_seconds += idle_;
    take_idle(unevenness, idle_);
  }

 private:
  double slot() const { return length_ * rank_.cpus; }
  double here(const Series& series) const { return amount_at(series, at_); }

  /// Work is handed out in bursts, so its rates are judged with the neighbouring intervals.
  double nearby(const Series& series) const {
    double sum = 0;
    for (std::size_t at = at_ - std::min<std::size_t>(at_, 2); at <= at_ + 2; ++at) {
      sum += amount_at(series, at);
    }
    return sum;
  }

  void take(Use use, double& from, double most) {
    const double seconds = std::clamp(most, 0.0, from);
    from -= seconds;
    uses_[use] += seconds;
  }
  void take_idle(Use use, double most) { take(use, idle_, most); }
  void take_used(Use use, double most) { take(use, used_, most); }

  /// The time in which not even the busiest thread wanted a CPU.
  double quiet() const {
    const double in_calls = length_ - late_ - starting_ - computing_;
    return std::clamp(computing_ + in_calls - here(rank_.activity.span), 0.0, computing_);
  }

  bool blame_storage() {
    const Activity& activity = rank_.activity;
    const double bytes = nearby(activity.disk_bytes);
    if (bytes == 0) return false;
    const double waited = std::max(here(activity.blocked), here(pool_.load.io_wait));
    const bool reads_fast = rank_.profile->read_bytes > rank_.profile->written_bytes &&
                            here(activity.disk_bytes) >= fast_reads_per_second * length_;
    // A thread's state is only sampled, so a wait that is seen often stands for all the quiet time.
    const bool is_bound = reads_fast || waited >= quiet() / 4;
    take_idle(storage, std::max(here(activity.blocked), is_bound ? quiet() * rank_.cpus : 0));
    return uses_[storage] > slot() / 4;
  }

  void blame_overhead(Losses& losses) {
    const Activity& activity = rank_.activity;
    const double cpu = nearby(activity.cpu);
    // A process whose children do next to nothing is not handing out work.
    const double parent = std::min(nearby(activity.parent), 4 * (cpu - nearby(activity.parent)));
    const double overhead = part_of(nearby(activity.system) + parent, cpu);
    // Mostly idle, it is waiting for something else, however costly its few messages are.
    const bool is_idle = nearby(activity.span) < length_ / 2 || here(activity.span) < length_ / 10;
    if (rank_.profile->mpi || rank_.profile->threads_seen < 2 || overhead < heavy_overhead ||
        is_idle)
      return;
    const double switches = nearby(activity.switches);
    const double bytes = nearby(activity.pipe_bytes) + nearby(activity.socket_bytes);
    // Only the host counts starts, so the rank's own threads must bear them out.
    const bool starts_many = rank_.renews_threads &&
                             nearby(pool_.load.starts) >= many_starts * cpu &&
                             nearby(activity.young) >= cpu / 4;
    const bool copies = bytes >= many_bytes * cpu && bytes >= bulk_bytes_per_switch * switches;
    if (!starts_many && !copies && switches < many_switches * cpu) return;
    const Use use = copies && !starts_many ? copying : fine_grain;
    take_idle(use, idle_);
    take_used(use, used_ * overhead);
    if (starts_many) losses.start_seconds += uses_[use];
  }

  double ready_threads() const {
    const double others = uses_[throttling] + uses_[busy_machine];
    const double ready = here(rank_.activity.cpu) + here(rank_.activity.queued);
    return (ready - std::min(others, ready)) / length_;
  }

  bool is_crowded() const { return ready_threads() >= crowded_threads_per_cpu * rank_.cpus; }

  void blame_crowding() {
    if (!is_crowded()) return;
    take_idle(oversubscription, idle_);
    // An upper bound: it is lost in full only if threads spin while they wait for each other.
    take_used(oversubscription, used_ * (1 - rank_.cpus / ready_threads()));
  }

  void blame_idle_workers(Losses& losses) {
    const Activity& activity = rank_.activity;
    const double cpu = here(activity.cpu);
    const bool takes_turns = rank_.workers.size() > 1 && cpu > 0.8 * length_ &&
                             cpu < 1.2 * length_ && quiet() > length_ / 5 &&
                             rank_.workers[0]->process == rank_.workers[1]->process;
    if (takes_turns) {
      losses.turn_seconds += idle_;
      take_idle(serial, idle_);
    }
    take_idle(stall, quiet() * rank_.cpus);
    // Threads that queue while CPUs of theirs are idle have been bound to the same ones.
    take_idle(oversubscription, here(activity.queued) - uses_[throttling] - uses_[busy_machine]);
    const double alone = here(activity.span) * rank_.cpus - cpu;
    const double lead_alone = here(activity.lead_span) * rank_.cpus - here(activity.lead_cpu);
    if (rank_.cpus <= 1) take_idle(work, idle_);
    take_idle(serial, idle_ * (rank_.workers.size() < 2 ? 1 : part_of(lead_alone, alone)));
    take_idle(imbalance, idle_);
  }

  const GridRank& rank_;
  const Pool& pool_;
  std::size_t at_;
  double length_;
  /// These are parts of the interval's time.
  double starting_ = 0;
  double talking_ = 0;
  double filing_ = 0;
  double ending_ = 0;
  double computing_ = 0;
  double late_ = 0;
  /// These are the parts of its CPU time that are not yet in `uses_`.
  double used_ = 0;
  double idle_ = 0;
  Uses uses_{};
};

}  // namespace

Losses find_losses(const Grid& grid) {
  Losses losses{.computing_seconds = std::vector<double>(grid.ranks.size())};
  // Until another rank has got to work, the first is setting up for them all.
  bool is_setting_up = grid.ranks.size() > 1 && grid.ranks[0].profile->mpi;
  for (std::size_t at = 0; at < grid.intervals; ++at) {
    if (grid.length(at) <= 0) continue;
    std::vector<Cell> cells;
    cells.reserve(grid.ranks.size());
    for (const GridRank& rank : grid.ranks) {
      Cell& cell = cells.emplace_back(grid, rank, at);
      cell.blame_host();
      losses.displaced_seconds += cell.uses()[busy_machine];
      cell.blame_rank(losses);
      losses.computing_seconds[cells.size() - 1] += cell.computing();
    }
    const double others =
        std::accumulate(losses.computing_seconds.begin() + 1, losses.computing_seconds.end(), 0.0);
    const double allowed = 0.05 + 0.02 * grid.from(at + 1);
    is_setting_up &= others < allowed * static_cast<double>(grid.ranks.size() - 1);
    const auto least = std::ranges::min_element(cells, {}, &Cell::waiting);
    const Use unevenness = is_setting_up && least == cells.begin() ? serial : imbalance;
    for (Cell& cell : cells) {
      if (&cell != &*least) cell.blame_waits(*least, unevenness, losses);
    }
    least->blame_waits(*least, unevenness, losses);
    for (const Cell& cell : cells) {
      std::ranges::transform(losses.uses, cell.uses(), losses.uses.begin(), std::plus());
    }
  }
  return losses;
}

}  // namespace oarlock::profile
