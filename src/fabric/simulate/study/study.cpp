// A setting is refused if it would have no effect in any of the runs.
#include "fabric/simulate/study/study.hpp"

#include <fmt/format.h>

#include "base/text/text.hpp"
#include "base/text/units.hpp"
#include "fabric/input/host_list.hpp"
#include "fabric/route/pinned.hpp"
#include "fabric/simulate/study/ecn_search.hpp"
#include "fabric/simulate/study/knobs.hpp"
#include "fabric/simulate/switch/ecn.hpp"
#include "oarlock/parallel.hpp"

namespace oarlock::fabric {
namespace {

constexpr std::size_t most_runs = 64;

struct Variant {
  std::string label;
  Settings settings;
};

void turn(const Knob& knob, Settings& settings, std::string_view value) {
  try {
    knob.set(settings, trim(value));
  } catch (const InputError& error) {
    throw_input_error("--{}: {}", knob.name, error.what());
  }
}

/// Returns the knob.
const Knob& multiply(std::vector<Variant>& variants, std::string_view comparison) {
  const std::size_t equals = comparison.find('=');
  const auto values = split_outside_brackets(comparison.substr(equals + 1));
  if (equals == comparison.npos || values.empty())
    throw_input_error("--compare: {} is not like routing=ecmp,spray", quote(comparison));
  const Knob& knob = knob_named(trim(comparison.substr(0, equals)));
  if (variants.size() * values.size() > most_runs)
    throw_input_error("--compare may give up to {} combinations", most_runs);
  std::vector<Variant> more;
  for (const Variant& variant : variants) {
    for (const std::string_view value : values) {
      Variant& added = more.emplace_back(variant);
      added.label += fmt::format("{}{}={}", added.label.empty() ? "" : " ", knob.name, trim(value));
      turn(knob, added.settings, value);
    }
  }
  variants = std::move(more);
  return knob;
}

void refuse_contradictions(const Settings& settings) {
  if (settings.buffer_bytes && settings.headroom_bytes > settings.buffer_bytes) {
    throw_input_error("--headroom ({}) is above --buffer ({})",
                      format_size(*settings.headroom_bytes), format_size(*settings.buffer_bytes));
  }
  if (settings.balancing == Balancing::container && settings.container_bytes < settings.mtu)
    throw InputError("--container is below --mtu, so it holds no packet");
}

std::vector<Variant> variants_of(const Fabric& fabric, const StudyOptions& options) {
  Settings usual{.routes = {.plan = options.plan}};
  usual.balancing = static_cast<Balancing>(usual_routing(fabric, usual.routes));
  std::vector<Variant> variants{{"", usual}};
  std::vector<const Knob*> turned;
  for (const auto& [name, value] : options.given)
    turn(*turned.emplace_back(&knob_named(name)), variants[0].settings, value);
  for (const std::string& comparison : options.compared) {
    const Knob& knob = multiply(variants, comparison);
    if (std::ranges::count(turned, &knob) > 0 && !is_repeatable(knob))
      throw_input_error("{} is compared, and also given another time", knob.name);
    turned.push_back(&knob);
  }
  for (const Knob* knob : turned) {
    if (knob->needs != nullptr &&
        std::ranges::none_of(variants, knob->has_effect, &Variant::settings))
      throw_input_error("--{} needs {}", knob->name, knob->needs);
  }
  const auto is_planned = [](const Settings& its) { return its.balancing == Balancing::planned; };
  if (options.plan && std::ranges::none_of(variants, is_planned, &Variant::settings))
    throw InputError("--routes needs --routing planned");
  for (const Variant& variant : variants)
    refuse_contradictions(variant.settings);
  return variants;
}

std::vector<Outcome> run_all(const Fabric& fabric, const SimulatedJobs& workload,
                             const std::vector<Variant>& variants, Team& team, Console& console) {
  constexpr std::uint64_t steps_of_run = 1000;
  std::vector<Outcome> outcomes(variants.size());
  Progress progress(console, "simulating", steps_of_run * variants.size());
  const auto run = [&](std::size_t at) {
    std::uint64_t done = 0;
    const auto reach = [&](double share) {
      const auto steps = static_cast<std::uint64_t>(share * steps_of_run);
      progress.advance(steps - std::exchange(done, steps));
    };
    outcomes[at] = simulate_packets(fabric, workload, variants[at].settings, reach);
    outcomes[at].label = variants[at].label;
    reach(1);
  };
  parallel_for(team, {0, variants.size()}, run, {.schedule = oarlock::Schedule::dynamic});
  return outcomes;
}

}  // namespace

Study run_study(const Fabric& fabric, const SimulatedJobs& workload, const StudyOptions& options,
                Console& console) {
  const std::vector<Variant> variants = variants_of(fabric, options);
  const Settings& first = variants[0].settings;
  if (first.algorithm) workload.scenario.require_an_allreduce();
  if (options.tunes_ecn && !options.compared.empty())
    throw InputError("give --tune-ecn or --compare, not both");
  if (options.tunes_ecn && first.congestion != Congestion::dcqcn)
    throw InputError("--tune-ecn needs --congestion dcqcn");
  Team team({.threads = options.threads});
  if (variants.size() > 1) {
    parallel_for(team, {0, variants.size()},
                 [&](std::size_t at) { check_simulation(fabric, workload, variants[at].settings); },
                 {.schedule = oarlock::Schedule::dynamic});
  }
  Study study;
  if (options.tunes_ecn) {
    study = search_ecn(ecn_thresholds(fabric, first), [&](std::span<const EcnThresholds> trials) {
      std::vector<Variant> each;
      for (const EcnThresholds& trial : trials) {
        Settings& its = each.emplace_back(variants[0]).settings;
        its.kmin_bytes = trial.kmin_bytes;
        its.kmax_bytes = trial.kmax_bytes;
        its.pmax = trial.pmax;
      }
      return run_all(fabric, workload, each, team, console);
    });
    if (first.kmin_bytes || first.kmax_bytes || first.pmax != Settings().pmax)
      study.runs[0].label = "given";
  } else {
    study.runs = run_all(fabric, workload, variants, team, console);
  }
  study.assumptions = workload.scenario.assumptions;
  if (std::ranges::any_of(workload.scenario.jobs, [&](const PlacedJob& job) {
        return job.demand.work || (fabric.gpus && !job.demand.collectives.empty());
      })) {
    study.assumptions.emplace_back(
        "Computing and NCCL's own overheads take no time here; oarlock fabric predict has them.");
  }
  if (workload.is_tcp(0))
    study.assumptions.emplace_back(
        "All of the traffic is TCP, on which the settings of PFC, ECN and RDMA have no effect.");
  if (options.plan) {
    const TransferSchedule schedule(fabric, workload.scenario.jobs, first.algorithm);
    note_unlisted(fabric, schedule.connections, first.routes, study.assumptions);
  }
  return study;
}

}  // namespace oarlock::fabric
