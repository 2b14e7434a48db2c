// Cells hold users' text as it is; whoever shows them escapes it.
#include "profile/report/report.hpp"

#include "base/error.hpp"
#include "base/json/json_fields.hpp"
#include "base/text/units.hpp"
#include "profile/report/hot_functions.hpp"
#include "profile/scale/settings.hpp"

namespace oarlock::profile {
namespace {

/// Leaves out a table that has only its head, and each column that has nothing under its own.
Table tidy(Table table) {
  if (table.size() < 2) return {};
  for (std::size_t column = table[0].size(); column-- > 0;) {
    if (std::any_of(table.begin() + 1, table.end(),
                    [&](const auto& row) { return !row[column].empty(); }))
      continue;
    for (auto& row : table)
      row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
  }
  return table;
}

std::string time_cell(double seconds) {
  return seconds >= 0.0005 ? format_seconds(seconds) : "";
}

std::string size_cell(double bytes) {
  return bytes >= 1 ? format_size(static_cast<std::uint64_t>(std::min(bytes, 1e19))) : "";
}

std::string with_range(const Spread& spread) {
  return fmt::format("{:.2f} ({:.2f}-{:.2f})", spread.median, spread.least, spread.most);
}

}  // namespace

std::string percent(double share) {
  return fmt::format("{:.0f}%", 100 * share);
}

Report::Report(launch::Record from) : record(std::move(from)), job(JobProfile::of(record)) {
  if (job) verdict = verdict_on(*job);
  if (!record.sweep.is_null()) scaling = analyse(from_json<Sweep>(record.sweep, Strings::text));
  if (job || scaling) return;
  if (!record.efficiency.is_null()) {
    throw InputError(
        "it has a verdict but not the measurements, as --json prints it; give the job's id, or the "
        "file from --record");
  }
  throw InputError(
      !record.has_ended() ? "it has not ended yet"
      : record.state == "succeeded"
          ? "it has no measurements; run it with --profile"
          : "it has no measurements: it ran without --profile, or its ranks were lost");
}

Json Report::to_json() const {
  launch::Record brief = record;
  brief.findings = verdict.findings;
  brief.efficiency = job ? oarlock::to_json(verdict.efficiency, Strings::text) : Json();
  brief.profile = Json();
  Json::Object object = oarlock::to_json(brief, Strings::text).as_object();
  std::erase_if(object, [](const auto& member) { return member.first == "profile"; });
  object.emplace_back("missing", oarlock::to_json(job ? job->missing() : std::vector<std::string>(),
                                                  Strings::text));
  object.emplace_back(
      "functions",
      oarlock::to_json(job ? hot_functions(*job) : std::vector<RankedFunction>(), Strings::text));
  object.emplace_back("scaling", oarlock::to_json(scaling, Strings::text));
  return object;
}

Table Report::rank_table(std::size_t most_rows) const {
  Table table{{"rank", "CPU", "queued", "in MPI", "GC", "GPU", "memory", "disk", "sockets"}};
  auto ranks = job->all_ranks();
  if (ranks.size() > most_rows) {
    // Those that worked most and least.
    std::ranges::stable_sort(ranks, {}, [](const RankProfile* rank) {
      return total_of(rank->activity.mpi) + total_of(rank->activity.mpi_end) - rank->ended;
    });
    const auto half = static_cast<std::ptrdiff_t>(most_rows / 2);
    ranks.erase(ranks.begin() + half, ranks.end() - half);
  }
  for (const RankProfile* shown : ranks) {
    const RankProfile& rank = *shown;
    const Activity& activity = rank.activity;
    table.push_back({std::to_string(rank.rank), format_seconds(total_of(activity.cpu)),
                     time_cell(total_of(activity.queued)), time_cell(total_of(activity.mpi)),
                     time_cell(total_of(activity.gc)), time_cell(total_of(activity.gpu)),
                     format_size(rank.memory_bytes), size_cell(total_of(activity.disk_bytes)),
                     size_cell(total_of(activity.socket_bytes))});
  }
  return tidy(std::move(table));
}

Table Report::worker_table(std::size_t most_rows) const {
  std::vector<std::pair<unsigned, const Worker*>> workers;
  for (const RankProfile* rank : job->all_ranks()) {
    for (const Worker& worker : rank->workers)
      workers.emplace_back(rank->rank, &worker);
  }
  std::ranges::stable_sort(workers, {},
                           [](const auto& worker) { return -worker.second->cpu_seconds; });
  workers.resize(std::min(workers.size(), most_rows));
  Table table{{"thread", "rank", "lived", "CPU", "queued", "blocked", "sleeps", "preemptions"}};
  for (const auto& [rank, worker] : workers) {
    table.push_back({fmt::format("{} {}", worker->name, worker->thread),
                     job->ranks > 1 ? std::to_string(rank) : "",
                     time_cell(worker->ended - worker->born), format_seconds(worker->cpu_seconds),
                     time_cell(worker->queued_seconds), time_cell(worker->blocked_seconds),
                     format_count(worker->voluntary_switches),
                     format_count(worker->involuntary_switches)});
  }
  return tidy(std::move(table));
}

Table Report::call_table(std::size_t most_rows) const {
  Table table{{"MPI call", "calls", "time in all ranks"}};
  for (const CallUse& call : job->mpi_calls()) {
    if (table.size() <= most_rows)
      table.push_back({call.name, format_count(call.calls), format_seconds(call.seconds)});
  }
  return tidy(std::move(table));
}

Table Report::stage_table(std::size_t most_rows) const {
  Table table{{"stage", "time", "busy", "waiting", "chunks", "imbalance"}};
  if (const auto& library = job->all_ranks().front()->library) {
    for (const MeasuredStage& stage : library->stages) {
      if (table.size() > most_rows) break;
      table.push_back({stage.name, format_seconds(stage.seconds),
                       format_seconds(stage.busy_seconds), format_seconds(stage.waiting_seconds),
                       format_count(stage.chunks), fmt::format("{:.2f}", stage.imbalance)});
    }
  }
  return tidy(std::move(table));
}

std::optional<std::string> Report::cache_sentence() const {
  LibraryUse sum;
  for (const RankProfile* rank : job->all_ranks()) {
    if (!rank->library) continue;
    sum.cache_hits += rank->library->cache_hits;
    sum.cache_misses += rank->library->cache_misses;
    sum.bytes_requested += rank->library->bytes_requested;
    sum.bytes_read += rank->library->bytes_read;
  }
  if (sum.cache_hits + sum.cache_misses == 0) return std::nullopt;
  // The workloads take whole lines, and so ask for no particular bytes.
  const std::string asked = sum.bytes_requested > 0 ? fmt::format(" for the {} asked of it",
                                                                  format_size(sum.bytes_requested))
                                                    : "";
  return fmt::format("The store's cache had {} hits and {} misses, and read {}{}.",
                     format_count(sum.cache_hits), format_count(sum.cache_misses),
                     format_size(sum.bytes_read), asked);
}

Table Report::point_table() const {
  const bool has_ranks = std::ranges::any_of(
      scaling->points, [](const PointResult& point) { return point.ranks > 1; });
  Table table{{"workers", "layout", "time", "speed-up", "efficiency", "Karp-Flatt", "finding"}};
  for (const PointResult& point : scaling->points) {
    table.push_back({std::to_string(point.workers),
                     has_ranks ? fmt::format("{}x{}", point.ranks, point.threads) : "",
                     format_seconds(point.seconds.median), with_range(point.speedup),
                     fmt::format("{} ({:.0f}-{:.0f})", percent(point.efficiency.median),
                                 100 * point.efficiency.least, 100 * point.efficiency.most),
                     point.karp_flatt ? fmt::format("{:.3f}", *point.karp_flatt) : "",
                     point.cause.value_or("")});
  }
  return tidy(std::move(table));
}

std::vector<std::string> Report::scaling_sentences() const {
  const PointResult& best = scaling->points[scaling->best];
  std::vector<std::string> sentences{
      best.ranks > 1
          ? fmt::format("The best layout is -n {} --threads {}.", best.ranks, best.threads)
          : fmt::format("The fastest count is {}.", best.workers)};
  if (scaling->serial_fraction) {
    sentences.push_back(fmt::format("By Amdahl's law, {:.1f}% of the work is serial.",
                                    100 * *scaling->serial_fraction));
  }
  if (scaling->stops_paying_at) {
    sentences.push_back(fmt::format("Past {}, workers hardly pay{}.", *scaling->stops_paying_at,
                                    scaling->stop_is_extrapolated ? " (extrapolated)" : ""));
  }
  for (const Extrapolation& guess : scaling->extrapolated) {
    sentences.push_back(
        fmt::format("{} workers would give {:.1f} (extrapolated).", guess.workers, guess.speedup));
  }
  sentences.insert(sentences.end(), scaling->warnings.begin(), scaling->warnings.end());
  return sentences;
}

Table Report::trial_table() const {
  if (scaling->trials.size() < 2) return {};
  Table table{{"setting", "seconds", "gain"}};
  for (const Gain& trial : scaling->trials) {
    const bool is_given = table.size() == 1;
    table.push_back(
        {is_given ? "as given" : describe(trial.change), with_range(trial.seconds),
         is_given ? ""
                  : fmt::format("{:.2f}{}", trial.ratio, trial.is_proven ? "" : ", unproven")});
  }
  return table;
}

std::optional<std::string> Report::tuning_sentence() const {
  if (scaling->trials.empty()) return std::nullopt;
  if (scaling->trials.size() == 1)
    return "There was no setting to try: the job has the best layout, and no finding that a "
           "setting cures.";
  if (!scaling->best_trial) return "No setting gave a gain beyond the noise.";
  const Gain& gain = scaling->trials[*scaling->best_trial];
  return fmt::format("Measured gain: {:.2f} times, from {} to {}, with {}.", gain.ratio,
                     format_seconds(scaling->trials[0].seconds.median),
                     format_seconds(gain.seconds.median), describe(gain.change));
}

std::vector<std::pair<std::string, double>> Report::shares() const {
  std::vector<std::pair<std::string, double>> found(verdict.efficiency.shares.begin(),
                                                    verdict.efficiency.shares.end());
  std::erase_if(found, [](const auto& use) { return use.second < 0.005; });
  std::ranges::stable_sort(found, {},
                           [](const auto& use) { return use.first == "work" ? -2 : -use.second; });
  return found;
}

}  // namespace oarlock::profile
