// Sizes a team, and makes the reports that the environment asks for.
#include "parallel/thread_pool.hpp"

#include <charconv>
#include <cstdio>

#include "base/error.hpp"
#include "base/process/profile_note.hpp"
#include "machine/fields.hpp"
#include "machine/limits/limits.hpp"
#include "machine/limits/share.hpp"
#include "machine/mpi.hpp"

namespace oarlock::parallel {
namespace {

constexpr unsigned most_threads = 4096;

unsigned size_for(const TeamOptions& options, const machine::System& system) {
  if (options.threads > most_threads) {
    throw_input_error("a team has at most {} threads, not {}", most_threads, options.threads);
  }
  if (options.threads > 0) return options.threads;
  if (const std::string_view text = system.variable("OARLOCK_THREADS"); !text.empty()) {
    unsigned threads = 0;
    const char* const end = text.data() + text.size();
    if (std::from_chars(text.begin(), end, threads).ptr != end || threads - 1 >= most_threads) {
      throw_input_error("OARLOCK_THREADS is {}; set it to a number from 1 to {}, or unset it",
                        quote(text), most_threads);
    }
    return threads;
  }
  const machine::ShareRequest request{.ranks_on_host = machine::announced_host_rank(system).ranks};
  return std::min(machine::share_of(machine::read_limits(system), request).threads, most_threads);
}

std::optional<ThreadPlacement> placement_for(unsigned size, const machine::System& system) {
  const std::string_view wish = system.variable("OARLOCK_BIND");
  if (!wish.empty() && wish != "auto" && wish != "none") {
    throw_input_error("OARLOCK_BIND is {}; set it to auto or none, or unset it", quote(wish));
  }
  if (size == 1 || wish == "none") return std::nullopt;
  return place_workers_here(system, size);
}

std::optional<unsigned> rank_among_several(const machine::System& system) {
  if (const auto world = machine::announced_world(system); world && world->size > 1) {
    return world->rank;
  }
  if (machine::leading_number(system.variable("OARLOCK_RANKS")) <= 1) return std::nullopt;
  return machine::leading_number(system.variable("OARLOCK_RANK"));
}

/// `trace.json` becomes `trace-MARK.json`.
std::string marked(std::filesystem::path path, const std::string& mark) {
  return path.replace_filename(path.stem().string() + "-" + mark + path.extension().string());
}

/// A user's program has no --force.
void check_trace_path(const std::string& path) {
  check_output(path, true);
  try {
    check_output(path, false);
  } catch (const InputError&) {
    throw_input_error("{} exists and is not marked as Oarlock's trace; remove it, or name another",
                      path);
  }
}

void tell_profiler(const TeamStatistics& statistics) {
  Json::List stages;
  for (const StageStatistics& stage : statistics.stages) {
    stages.emplace_back(Json::Object{{"name", stage.name},
                                     {"seconds", stage.seconds},
                                     {"busy_seconds", stage.busy_seconds},
                                     {"waiting_seconds", stage.waiting_seconds},
                                     {"idle_seconds", stage.idle_seconds},
                                     {"chunks", stage.chunks},
                                     {"imbalance", stage.imbalance}});
  }
  double waiting = 0;
  for (const WorkerStatistics& worker : statistics.workers) {
    waiting += worker.waiting_seconds;
  }
  leave_profile_note("library", Json::Object{{"waiting_seconds", waiting}, {"stages", stages}});
}

}  // namespace

Clock::time_point ThreadPool::Scope::record(unsigned stage, Range indices,
                                            std::optional<Clock::time_point> ready,
                                            FunctionRef<void()> work) const {
  TraceEvent event{.stage = stage, .start = Clock::now(), .indices = indices};
  stage_ = stage;
  for (const Scope* scope = outer_; scope != nullptr; scope = scope->outer_) {
    event.is_reentered |= scope->stage_ == stage;
  }
  const auto add = [&] {
    event.end = Clock::now();
    pool_.recorder->add(pool_.threads.current(), event, event.start - ready.value_or(event.start),
                        outer_ != nullptr);
  };
  try {
    work();
  } catch (...) {
    add();
    throw;
  }
  add();
  return event.end;
}

ThreadPool::ThreadPool(const TeamOptions& options, const machine::System& system)
    : size(size_for(options, system)),
      threads(size, placement_for(size, system)),
      rank_(rank_among_several(system)),
      trace_path_(system.variable("OARLOCK_TRACE")) {
  const std::string_view wish = system.variable("OARLOCK_STATISTICS");
  prints_statistics_ = !wish.empty() && wish != "0";
  if (!trace_path_.empty()) {
    // The program may change its folder before the team ends.
    trace_path_ = std::filesystem::absolute(trace_path_);
    if (rank_) trace_path_ = marked(trace_path_, fmt::format("rank{}", *rank_));
    check_trace_path(trace_path_);
  }
  const bool traces = options.measure || prints_statistics_ || !trace_path_.empty();
  if (traces || is_profiled()) recorder = std::make_unique<Recorder>(size, traces);
}

ThreadPool::~ThreadPool() {
  try {
    report();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "oarlock: %s\n", error.what());
  }
}

const Recorder& ThreadPool::measured() const {
  if (!recorder || !recorder->traces()) {
    throw InputError("this team does not measure; make it with {.measure = true}");
  }
  return *recorder;
}

void ThreadPool::write_trace(const std::string& path) const {
  const Recorder& source = measured();
  check_trace_path(path);
  OutputFile output(path, false);
  source.write_trace(output, rank_.value_or(0));
  output.commit();
}

void ThreadPool::report() const {
  if (!recorder) return;
  const TeamStatistics statistics = recorder->statistics();
  if (statistics.stages.empty()) return;
  if (is_profiled()) tell_profiler(statistics);
  if (prints_statistics_) {
    fmt::print(stderr, "{}{}", rank_ ? fmt::format("rank {}\n", *rank_) : "", statistics.to_text());
  }
  if (!trace_path_.empty()) {
    // The variable is the whole process's, so its teams must share it out.
    static std::atomic<unsigned> traces = 0;
    const unsigned number = ++traces;
    write_trace(number == 1 ? trace_path_ : marked(trace_path_, std::to_string(number)));
  }
}

}  // namespace oarlock::parallel
