// `oarlock kmeans`.
#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <memory>

#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/job_flags.hpp"
#include "cli/read_flags.hpp"
#include "cli/results.hpp"
#include "driver/kmeans.hpp"

namespace oarlock::cli {
namespace {

std::string describe_clustering(const Json& report) {
  const auto count = [&](std::string_view key) {
    return format_count(report.at(key).as_unsigned());
  };
  const auto time = [&](std::string_view key) {
    return format_seconds(report.at(key).as_double());
  };
  std::vector<std::uint64_t> sizes;
  for (const Json& size : report.at("sizes").as_list()) {
    sizes.push_back(size.as_unsigned());
  }
  const auto [smallest, largest] = std::ranges::minmax(sizes);
  const std::string& device = report.at("device").as_string();
  return fmt::format(
      "inertia     {:.10g}\niterations  {} ({})\nclusters    {}, of {} to {} points\n"
      "points      {}\ndimensions  {}\n{}time        {} (load {}, in all {})\nread        {}\n",
      report.at("inertia").as_double(), count("iterations"),
      report.at("converged").as_bool() ? "converged" : "not converged", count("clusters"),
      format_count(smallest), format_count(largest), count("points"), count("dimensions"),
      device == "cpu" ? "" : fmt::format("gpu         {}\n", device), time("seconds"),
      time("load_seconds"), time("wall_seconds"),
      format_size(report.at("bytes_read").as_unsigned()));
}

double parse_tolerance(const std::string& text) {
  const auto value = formats::parse_number(text, {.mark = '.', .is_certain = false});
  if (!value || !(*value >= 0) || std::isinf(*value) ||
      text.find_first_of(" '") != std::string::npos) {
    throw_input_error("{} is not a number of 0 or more, such as 1e-4", quote(text));
  }
  return *value;
}

}  // namespace

void add_kmeans_command(Command program) {
  const auto flags = std::make_shared<driver::KmeansRequest>();
  kmeans::Options& options = flags->options;
  Command command = program.subcommand(
      "kmeans", "Cluster points with k-means, also more than fit in memory",
      "oarlock kmeans points.npy --clusters 32 --output centres.csv --labels labels.npy");
  command.argument("POINTS", flags->inputs,
                   "Arrays or tables with a row for each point, patterns, folders of parts, or -");
  command.count("-k,--clusters", flags->clusters, 1, kmeans::most_clusters,
                "How many clusters (default: the rows of --init)");
  command.count("--iterations", options.iterations, 0, 1'000'000'000,
                "Iterate at most N times (default: 300); 0 only labels the points");
  command.option(
      "--tolerance", "X",
      [&options](const std::string& text) { options.tolerance = parse_tolerance(text); },
      "Stop once the centres move less than this, as scikit-learn's tol (default: 1e-4)");
  command.text("--init", "FILE", flags->init, "Start from these centres (default: k-means++)");
  command.count("--seed", options.seed, 0, std::numeric_limits<std::uint64_t>::max(),
                "For k-means++ (default: 1)");
  command.count("--starts", options.starts, 1, 1'000'000,
                "Run from N seeds in a row, and keep the least inertia (default: 1)");
  command.text(
      "-o,--output", "FILE", flags->outputs.centres,
      "Write the centres: .npy, .csv, .parquet, .arrow, or else with tabs; - is standard output");
  command.text(
      "--labels", "FILE", flags->outputs.labels,
      "Write each point's cluster, from 0: .npy, .csv, .parquet, .arrow, or else a line each");
  command.flag("--force", flags->outputs.force, "Replace an output that Oarlock did not write");
  command.each(
      "--column-name", "NAME",
      [&names = flags->column_names](const std::string& name) { names.push_back(name); },
      Command::hidden);
  add_job_flags(command, flags->job);
  add_read_flags(command, flags->table, "those of numbers");
  command.action(
      [flags] { print_workload(driver::run_kmeans(*flags), flags->job, describe_clustering); });
}

}  // namespace oarlock::cli
