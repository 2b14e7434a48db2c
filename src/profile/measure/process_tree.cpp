// A thread that has not run costs one small read, and a process of such threads no more.
#include "profile/measure/process_tree.hpp"

#include <algorithm>
#include <cmath>

#include "machine/fields.hpp"

namespace oarlock::profile {
namespace {

/// A worker that runs `uname` or `rm` hands out no work. A parent has a child that works or lasts,
/// or many of them.
constexpr double substantial_cpu_seconds = 0.02;
constexpr double substantial_life_seconds = 0.2;
constexpr unsigned many_children = 8;

double seconds_in(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

std::string ninths_of(const Timeline& timeline, double seconds) {
  std::string digits;
  for (const double amount : timeline.finish(seconds)) {
    digits +=
        static_cast<char>('0' + std::min(std::lround(9 * amount / interval_for(seconds)), 9L));
  }
  return digits;
}

}  // namespace

void ProcessTree::adopt(pid_t process, const Stat& stat) {
  if (holds(process)) return;
  const pid_t starter = holds(stat.parent) ? stat.parent : starter_of_orphan();
  if (starter != 0) {
    Process& parent = processes_[places_.at(starter)];
    parent.is_parent |= ++parent.children_seen >= many_children;
  }
  places_[process] = processes_.size();
  processes_.push_back({.number = process, .stat = stat, .starter = starter});
}

/// R starts a cluster's workers through a shell that ends at once, mostly unseen. The best guess is
/// the busiest process that is no orphan itself.
pid_t ProcessTree::starter_of_orphan() const {
  const Process* busiest = nullptr;
  for (const Process& process : processes_) {
    if (process.has_gone || (process.starter != 0 && !holds(process.stat.parent))) continue;
    if (busiest == nullptr || process.stat.spent.cpu_seconds > busiest->stat.spent.cpu_seconds)
      busiest = &process;
  }
  return busiest != nullptr ? busiest->number : 0;
}

void ProcessTree::credit_starter(Process& process, Period period) {
  const double age = period.to - process.first_seen.value_or(period.to);
  if (!process.first_seen) process.first_seen = period.to;
  process.is_substantial |= process.stat.spent.cpu_seconds >= substantial_cpu_seconds ||
                            age > (process.stat.is_forked ? 0 : substantial_life_seconds);
  if (process.is_substantial && holds(process.starter))
    processes_[places_.at(process.starter)].is_parent = true;
}

std::vector<pid_t> ProcessTree::processes() const {
  std::vector<pid_t> numbers;
  for (const Process& process : processes_) {
    if (!process.has_gone) numbers.push_back(process.number);
  }
  return numbers;
}

std::vector<pid_t> ProcessTree::active_threads(pid_t process) const {
  std::vector<pid_t> numbers;
  if (!holds(process)) return numbers;
  for (const auto& [number, thread] : processes_[places_.at(process)].threads) {
    if (thread.last_ran == now_) numbers.push_back(number);
  }
  return numbers;
}

void ProcessTree::reaped(pid_t process, const rusage& usage, std::string_view io, double now) {
  Spent spent{.cpu_seconds = seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime),
              .system_seconds = seconds_in(usage.ru_stime),
              .minor_faults = static_cast<std::uint64_t>(usage.ru_minflt),
              .major_faults = static_cast<std::uint64_t>(usage.ru_majflt)};
  parse_io(io, spent);
  // Only root may read the file of a process that has ended.
  if (io.empty() && holds(process)) {
    const Spent& last = processes_[places_.at(process)].stat.spent;
    spent.bytes_in = last.bytes_in;
    spent.bytes_out = last.bytes_out;
    spent.writes = last.writes;
  }
  spent.read_bytes = static_cast<std::uint64_t>(usage.ru_inblock) * 512;
  spent.written_bytes = static_cast<std::uint64_t>(usage.ru_oublock) * 512;
  reaped_ += spent;
  reaped_usage_.ru_nvcsw += usage.ru_nvcsw;
  reaped_usage_.ru_nivcsw += usage.ru_nivcsw;
  reaped_usage_.ru_maxrss = std::max(reaped_usage_.ru_maxrss, usage.ru_maxrss);
  if (holds(process)) retire(processes_[places_.at(process)], now);
}

bool ProcessTree::sample_thread(Folder& proc, const Process& process, Thread& thread, Period period,
                                Sums& sums) {
  Worker& worker = thread.worker;
  const std::string folder = fmt::format("{}/task/{}/", process.number, worker.thread);
  const std::vector<std::uint64_t> counts = numbers_in(proc.read(folder + "schedstat"));
  if (counts.size() < 3) return false;
  const double cpu = static_cast<double>(counts[0]) / 1e9 - worker.cpu_seconds;
  const double queued = static_cast<double>(counts[1]) / 1e9 - worker.queued_seconds;
  if (cpu < 0 || queued < 0) return false;  // Another thread has taken over its number.
  const bool is_new = worker.name.empty();
  bool is_ours = false;
  if (is_new || counts[2] != thread.slices || cpu > 0) {
    const std::string_view status = proc.read(folder + "status");
    if (status.empty()) return false;
    const std::uint64_t voluntary = number_after(status, "voluntary_ctxt_switches:");
    const std::uint64_t involuntary = number_after(status, "nonvoluntary_ctxt_switches:");
    // The thread that sitecustomize.py starts sleeps often, which says nothing about the program.
    is_ours = status.starts_with("Name:\toarlock-stacks\n");
    if (!is_ours) sums.switches += static_cast<double>(voluntary - worker.voluntary_switches);
    involuntary_switches_ += involuntary - worker.involuntary_switches;
    worker.voluntary_switches = voluntary;
    worker.involuntary_switches = involuntary;
    worker.name = machine::value_of(status.substr(0, status.find('\n')), "Name:");
    if (worker.name.empty()) worker.name = "?";
    const std::size_t state = status.find("\nState:\t");
    thread.state = state == status.npos ? '?' : status[state + 8];
    thread.slices = counts[2];
    thread.last_ran = period.to;
  }
  threads_seen_ += is_new && !is_ours ? 1 : 0;
  const double blocked = thread.state == 'D' ? period.seconds() : 0;
  worker.cpu_seconds = static_cast<double>(counts[0]) / 1e9;
  worker.queued_seconds = static_cast<double>(counts[1]) / 1e9;
  worker.blocked_seconds += blocked;
  thread.running.add(period.from, period.to, cpu);
  thread.queued.add(period.from, period.to, queued);
  sums.cpu += cpu;
  sums.queued += queued;
  sums.blocked += blocked;
  if (process.is_parent) sums.parent += cpu;
  if (is_new) sums.young += cpu;
  if (cpu + queued > sums.span) {
    sums.span = cpu + queued;
    sums.is_led = worker.thread == process.number && (process.is_parent || places_.size() == 1);
  }
  return thread.state != 'Z';
}

void ProcessTree::sample_process(Folder& proc, Process& process, Period period, Sums& sums) {
  bool has_changed = std::exchange(process.is_new, false) || !has_seen_threads();
  for (auto at = process.threads.begin(); at != process.threads.end();) {
    const bool lives = sample_thread(proc, process, at->second, period, sums);
    has_changed |= !lives || at->second.last_ran == period.to;
    if (!lives) retire(process, std::move(at->second), period.to);
    at = lives ? std::next(at) : process.threads.erase(at);
  }
  if (!has_changed && !process.threads.empty()) return;

  const std::string folder = std::to_string(process.number);
  auto stat = parse_stat(proc.read(folder + "/stat"));
  if (!stat || stat->start_ticks != process.stat.start_ticks) return retire(process, period.to);
  if (const std::string_view io = proc.read(folder + "/io"); !io.empty()) {
    parse_io(io, stat->spent);
  }
  // A wrapper script's children say nothing about the program that it becomes.
  if (stat->image != process.stat.image && stat->image != 0) {
    process.children_seen = 0;
    process.is_parent = false;
  }
  process.stat = *stat;
  // A main thread that has ended stays listed, and counted, until all have.
  const bool lacks_main = stat->state == 'Z';
  if (stat->threads == process.threads.size() + (lacks_main ? 1 : 0)) return;
  for (const pid_t number :
       stat->threads == 1 ? std::vector{process.number} : proc.list_numbers(folder + "/task")) {
    if (process.threads.contains(number) || (lacks_main && number == process.number)) continue;
    Thread thread{{.process = process.number, .thread = number, .born = period.from}};
    if (sample_thread(proc, process, thread, period, sums)) {
      process.threads.emplace(number, std::move(thread));
    }
  }
}

void ProcessTree::sample(Folder& proc, Period period) {
  now_ = period.to;
  Sums sums;
  for (Process& process : processes_) {
    if (!process.has_gone) sample_process(proc, process, period, sums);
    if (!process.has_gone) credit_starter(process, period);
  }
  if (std::erase_if(processes_, [](const Process& process) { return process.has_gone; }) > 0) {
    for (std::size_t place = 0; place < processes_.size(); ++place) {
      places_[processes_[place].number] = place;
    }
  }
  add_totals(period, sums);
}

void ProcessTree::add_totals(Period period, const Sums& sums) {
  total_ = reaped_;
  for (const Process& process : processes_) {
    total_ += process.stat.spent;
  }
  const double unseen = std::max(total_.cpu_seconds - cpu_.total() - sums.cpu, 0.0);
  const auto [from, to] = period;
  cpu_.add(from, to, sums.cpu + unseen);
  young_.add(from, to, sums.young + unseen);
  parent_.add(from, to, sums.parent);
  queued_.add(from, to, sums.queued);
  blocked_.add(from, to, sums.blocked);
  switches_.add(from, to, sums.switches);
  const double span = std::max(sums.span, std::min(sums.span + unseen, period.seconds()));
  span_.add(from, to, span);
  if (sums.is_led && unseen < sums.span) {
    lead_span_.add(from, to, span);
    lead_cpu_.add(from, to, sums.cpu + unseen);
  }
  system_.raise_to(from, to, total_.system_seconds);
  writes_.raise_to(from, to, static_cast<double>(total_.writes));
  disk_bytes_.raise_to(from, to, static_cast<double>(total_.read_bytes + total_.written_bytes));
  // What was both written and read, and reached no disk, has gone from process to process.
  const std::uint64_t kept = total_.bytes_out - std::min(total_.bytes_out, total_.written_bytes);
  pipe_bytes_.raise_to(from, to, static_cast<double>(std::min(total_.bytes_in, kept)));
}

void ProcessTree::retire(Process& process, double now) {
  for (auto& [number, thread] : std::exchange(process.threads, {})) {
    retire(process, std::move(thread), now);
  }
  process.has_gone = true;
  places_.erase(process.number);
  if (process.children_seen == 0 && !process.is_parent) return;
  for (Process& other : processes_) {
    if (other.starter == process.number) other.starter = process.starter;
  }
}

void ProcessTree::retire(const Process& process, Thread thread, double now) {
  thread.worker.ended = now;
  thread.worker.is_parent = process.is_parent;
  thread.worker.is_forked = process.stat.is_forked;
  retired_.push_back(std::move(thread));
  if (retired_.size() >= 2 * most_workers_) keep_busiest();
}

void ProcessTree::keep_busiest() {
  std::ranges::sort(retired_, {}, [](const Thread& thread) { return -thread.worker.cpu_seconds; });
  retired_.resize(std::min(retired_.size(), most_workers_));
}

void ProcessTree::finish(double seconds, RankProfile& rank) {
  for (Process& process : processes_) {
    retire(process, seconds);
  }
  keep_busiest();
  for (Thread& thread : retired_) {
    thread.worker.running = ninths_of(thread.running, seconds);
    thread.worker.queued = ninths_of(thread.queued, seconds);
    for (double* time : {&thread.worker.born, &thread.worker.ended, &thread.worker.cpu_seconds,
                         &thread.worker.queued_seconds, &thread.worker.blocked_seconds}) {
      *time = rounded(*time);
    }
    rank.workers.push_back(std::move(thread.worker));
  }
  std::ranges::sort(rank.workers, {},
                    [](const Worker& worker) { return std::pair(worker.born, worker.thread); });
  rank.threads_seen = threads_seen_;
  rank.voluntary_switches =
      std::max<std::uint64_t>(std::llround(switches_.total()), reaped_usage_.ru_nvcsw);
  rank.involuntary_switches =
      std::max<std::uint64_t>(involuntary_switches_, reaped_usage_.ru_nivcsw);
  rank.minor_faults = total_.minor_faults;
  rank.major_faults = total_.major_faults;
  rank.read_bytes = total_.read_bytes;
  rank.written_bytes = total_.written_bytes;
  rank.memory_bytes = static_cast<std::uint64_t>(reaped_usage_.ru_maxrss) * 1024;
  rank.activity = {.cpu = cpu_.finish(seconds),
                   .system = system_.finish(seconds),
                   .parent = parent_.finish(seconds),
                   .young = young_.finish(seconds),
                   .queued = queued_.finish(seconds),
                   .blocked = blocked_.finish(seconds),
                   .span = span_.finish(seconds),
                   .lead_span = lead_span_.finish(seconds),
                   .lead_cpu = lead_cpu_.finish(seconds),
                   .switches = switches_.finish(seconds),
                   .writes = writes_.finish(seconds),
                   .pipe_bytes = pipe_bytes_.finish(seconds),
                   .disk_bytes = disk_bytes_.finish(seconds)};
}

}  // namespace oarlock::profile
