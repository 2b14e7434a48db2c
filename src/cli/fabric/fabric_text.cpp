// Each text ends with what was assumed.
#include "cli/fabric/fabric_text.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/text/text_layout.hpp"
#include "base/text/units.hpp"
#include "fabric/model_time.hpp"
#include "fabric/simulate/report/tables.hpp"

namespace oarlock::cli {
namespace {

using fabric::model_time;

constexpr std::size_t most_listed = 40;

std::string labelled(std::string_view label, std::string_view value) {
  return fmt::format("{:<18}{}\n", label, value);
}

std::string listed(std::string_view heading, std::span<const std::string> items) {
  std::string text = items.empty() ? "" : fmt::format("\n{}:\n", heading);
  for (const std::string& item : items.first(std::min(items.size(), most_listed)))
    text += "- " + wrapped(item, 2).substr(2);
  return items.size() > most_listed
             ? fmt::format("{}and {} more, which --json lists\n", text, items.size() - most_listed)
             : text;
}

std::string bytes_text(double bytes) {
  return format_size(fabric::whole_bytes(bytes));
}

std::string links_text(const std::vector<fabric::HotLink>& links) {
  Table table{{"hottest links", "flows", "bytes", "busy for"}};
  for (const fabric::HotLink& link : links)
    table.push_back({link.from + " > " + link.to, format_count(link.flows), bytes_text(link.bytes),
                     model_time(link.seconds)});
  return links.empty() ? "" : aligned(table);
}

std::string comparison_text(const char* heading, const std::map<std::string, double>& seconds) {
  Table table{{heading, "time"}};
  for (const auto& [name, time] : seconds)
    table.push_back({name, model_time(time)});
  return seconds.empty() ? "" : aligned(table);
}

std::string headroom_text(const std::vector<fabric::Headroom>& kinds) {
  Table table{{"links such as", "count", "rate", "latency", "PFC headroom"}};
  for (const fabric::Headroom& kind : std::span(kinds).first(std::min(kinds.size(), most_listed))) {
    table.push_back({kind.from + "--" + kind.to, format_count(kind.links),
                     format_rate(kind.bits_per_second), model_time(kind.latency_seconds),
                     format_count(kind.bytes) + " B"});
  }
  return kinds.empty() ? "" : aligned(table);
}

/// A site that the light passes is in brackets.
std::string site_path_text(const fabric::SitePath& path) {
  std::vector<std::string> names = path.sites;
  for (std::string& name : names) {
    if (std::ranges::count(path.bypassed, name) > 0) name = fmt::format("({})", name);
  }
  return fmt::format("{}, {}", fmt::join(names, " > "), model_time(path.latency_seconds));
}

std::string optical_text(const fabric::OpticalSummary& plan) {
  std::vector<std::string> routes;
  routes.reserve(plan.routes.size());
  for (const fabric::SiteRoute& route : plan.routes) {
    routes.push_back(
        fmt::format("{}: {}; {}", format_rate(route.bits_per_second), site_path_text(route.path),
                    route.backup ? "backup " + site_path_text(*route.backup)
                                 : "no backup: every other path shares a risk with it"));
  }
  Table lit{{"lightpath", "length", "wavelengths"}};
  for (const fabric::LitPath& path : plan.lightpaths) {
    lit.push_back({fmt::format("{}", fmt::join(path.sites, " - ")),
                   fmt::format("{:g} km", path.kilometres), format_count(path.wavelengths)});
  }
  const auto opaque = plan.watts_without_bypass;
  return labelled("planned for", plan.objective) +
         labelled("sent within", model_time(plan.within_seconds)) +
         labelled("mean latency", model_time(plan.latency_seconds)) +
         labelled(
             "power",
             fmt::format("{:.0f} W{}", plan.watts,
                         opaque ? fmt::format(", and {:.0f} W without bypass", *opaque) : "")) +
         listed("Routes, with (bypassed) sites", routes) + aligned(lit);
}

std::string percent(double share) {
  return fmt::format("{:.1f}%", 100 * share);
}

std::string gigabytes(std::uint64_t bytes) {
  return fmt::format("{:.1f} GB", static_cast<double>(bytes) / 1e9);
}

std::string step_text(const fabric::StepPrediction& step) {
  std::string text = labelled("step", model_time(step.step_seconds)) +
                     labelled("  computing", model_time(step.compute_seconds));
  if (step.bubble_seconds > 0)
    text += labelled(step.recorded_step_seconds ? "  idle" : "  bubble",
                     model_time(step.bubble_seconds));
  text += labelled("  communication", model_time(step.exposed_communication_seconds) + " exposed");
  if (const auto recorded = step.recorded_step_seconds)
    text += labelled("recorded step", model_time(*recorded));
  const auto peak = step.model_flops_utilisation;
  text += labelled("GPU utilisation",
                   percent(step.utilisation) + " of the time" +
                       (peak ? ", " + percent(*peak) + " of the peak rate (MFU)" : ""));
  return step.memory_bytes ? text + labelled("GPU memory", gigabytes(*step.memory_bytes)) : text;
}

/// A bar of the measured rate, with a mark at the calibrated one.
std::string sizes_text(const fabric::CalibratedTable& table) {
  constexpr std::size_t width = 24;
  double most = 0;
  for (const auto& [bytes, measured, preset, calibrated] : table.sizes)
    most = std::max(most, table.bus_rate(bytes, std::min(measured, calibrated)));
  Table rows{{"size", "measured", "preset", "calibrated", "bus GB/s", "# measured, | calibrated"}};
  for (const auto& [bytes, measured, preset, calibrated] : table.sizes) {
    const auto place_of = [&, size = bytes](double seconds) {
      return static_cast<std::size_t>(
          std::round(table.bus_rate(size, seconds) / most * (width - 1)));
    };
    std::string bar(place_of(measured), '#');
    bar.resize(width, ' ');
    bar.at(place_of(calibrated)) = '|';
    rows.push_back({bytes_text(bytes), model_time(measured), model_time(preset),
                    model_time(calibrated), fmt::format("{:.2f}", table.bus_rate(bytes, measured)),
                    bar});
  }
  return fmt::format("\nThe {} of {} ranks:{}", table.collective, table.ranks, aligned(rows));
}

}  // namespace

std::string text_of(const fabric::CalibrationReport& report) {
  std::string text = labelled(
      "median error", fmt::format("{} calibrated, {} from the preset",
                                  percent(report.calibrated_error), percent(report.preset_error)));
  for (const auto& [label, factors] : {std::pair("NVLink factors", report.calibration.nvlink),
                                       std::pair("network factors", report.calibration.network)}) {
    text += labelled(label, fmt::format("latency {:.3g}, bandwidth {:.3g}, ramp {:.3g}",
                                        factors.latency, factors.bandwidth, factors.ramp));
  }
  for (const fabric::CalibratedTable& table : report.tables)
    text += sizes_text(table);
  return text + listed("Findings", report.findings) + listed("Assumed", report.assumptions);
}

std::string text_of(const fabric::LayoutRanking& ranking) {
  Table table{{"layout", "step", "exposed", "MFU", "memory"}};
  for (const auto& [keys, traffic, step] : ranking.layouts) {
    table.push_back({keys, model_time(step.step_seconds),
                     model_time(step.exposed_communication_seconds),
                     percent(step.model_flops_utilisation.value_or(0)),
                     gigabytes(step.memory_bytes.value_or(0))});
  }
  return fmt::format("{} of {} layouts fit the memory of {} GPUs. Times are simulated.\n",
                     format_count(ranking.fitting), format_count(ranking.tried),
                     format_count(ranking.gpus)) +
         aligned(table) + listed("Assumed", ranking.assumptions);
}

std::string text_of(const fabric::Metrics& metrics) {
  std::string text =
      labelled("hosts", format_count(metrics.hosts) +
                            (metrics.servers < metrics.hosts
                                 ? fmt::format(" in {} servers", format_count(metrics.servers))
                                 : ""));
  text +=
      labelled("switches",
               format_count(metrics.switches) +
                   (metrics.switches_by_tier.size() > 1
                        ? fmt::format(" ({} by tier)", fmt::join(metrics.switches_by_tier, " + "))
                        : ""));
  if (metrics.nvswitches > 0) text += labelled("NVSwitches", format_count(metrics.nvswitches));
  text += labelled("links", format_count(metrics.links));
  text += labelled(
      "diameter",
      fmt::format("{}{} links", metrics.diameter_is_exact ? "" : "at least ", metrics.diameter));
  text += labelled("bisection", format_rate(metrics.bisection_bits_per_second));
  if (metrics.oversubscription) {
    const auto& tiers = metrics.oversubscription_by_tier;
    text += labelled(
        "oversubscription",
        fmt::format(
            "{:.3g}:1{}", *metrics.oversubscription,
            tiers.size() > 1 ? fmt::format(" ({:.3g} by tier)", fmt::join(tiers, " x ")) : ""));
  }
  return text + listed("Assumed", metrics.assumptions);
}

std::string text_of(const fabric::Inspection& inspection) {
  std::vector<std::string> faults;
  faults.reserve(inspection.faults.size());
  for (const fabric::FabricFault& fault : inspection.faults)
    faults.push_back(fault.kind + ": " + fault.text);
  return (faults.empty() ? "No faults.\n" : listed("Faults", faults).substr(1)) +
         (inspection.routes_checked
              ? fmt::format("The routes of {} pairs were searched for cycles.\n",
                            format_count(*inspection.routes_checked))
              : "") +
         headroom_text(inspection.headroom) + listed("Not checked", inspection.unchecked) +
         listed("Assumed", inspection.assumptions);
}

std::string text_of(const PlacementReport& placement) {
  const auto& [hosts, given, placed, assumptions] = placement;
  return fmt::format("{} ranks on {} hosts\n", format_count(hosts.size()),
                     format_count(std::set(hosts.begin(), hosts.end()).size())) +
         aligned({{"", "as given", "placed"},
                  {"busiest link", model_time(given.busiest_link_seconds),
                   model_time(placed.busiest_link_seconds)},
                  {"busiest link between switches", model_time(given.busiest_uplink_seconds),
                   model_time(placed.busiest_uplink_seconds)},
                  {"bytes on links between switches", bytes_text(given.uplink_bytes),
                   bytes_text(placed.uplink_bytes)}}) +
         listed("Assumed", assumptions);
}

std::string text_of(const fabric::PlanSummary& plan) {
  if (plan.optical && !plan.optical->routes.empty())
    return optical_text(*plan.optical) + listed("Assumed", plan.assumptions);
  return fmt::format("{} of {} connections planned\n", format_count(plan.planned),
                     format_count(plan.connections)) +
         aligned({{"", "ECMP", "planned"},
                  {"busiest link", model_time(plan.ecmp_busiest_link_seconds),
                   model_time(plan.busiest_link_seconds)},
                  {"most flows between two switches", format_count(plan.ecmp_most_sharing),
                   format_count(plan.most_sharing)}}) +
         links_text(plan.hottest_links) + listed("Assumed", plan.assumptions);
}

std::string text_of(const fabric::Prediction& prediction) {
  std::string text = labelled(
      "simulated time",
      fmt::format("{} ({}{}{})", model_time(prediction.completion_seconds), prediction.routing,
                  prediction.algorithm ? ", " + *prediction.algorithm : "",
                  prediction.protocol ? ", " + *prediction.protocol : ""));
  for (std::size_t job = 0; job < prediction.jobs.size(); ++job) {
    const auto& [seconds, training] = prediction.jobs[job];
    if (prediction.jobs.size() > 1)
      text += labelled(fmt::format("  of job {}", job + 1), model_time(seconds));
    if (training) text += step_text(*training);
  }
  if (const auto rate = prediction.bus_bytes_per_second)
    text += labelled("bus bandwidth", fmt::format("{:.4g} GB/s", *rate / 1e9));
  if (prediction.best_algorithm) text += labelled("best algorithm", *prediction.best_algorithm);
  text += labelled("traffic", fmt::format("{} in {} connections", bytes_text(prediction.bytes),
                                          format_count(prediction.connections)));
  return text + comparison_text("routing", prediction.routings) +
         comparison_text("algorithm", prediction.algorithms) +
         links_text(prediction.hottest_links) + listed("Assumed", prediction.assumptions);
}

std::string text_of(const fabric::Study& study) {
  std::string text = aligned(fabric::figures_table(study)).substr(1);
  if (study.runs.size() == 1) text += aligned(fabric::ports_table(study.runs[0]));
  for (const std::string& remark : fabric::remarks(study))
    text += '\n' + wrapped(remark);
  return text + listed("Assumed", study.assumptions);
}

}  // namespace oarlock::cli
