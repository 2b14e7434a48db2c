// Declares a process's share, and the options of k-means and of queries.
#include <cmath>
#include <limits>

#include "driver/options/options.hpp"

namespace oarlock::driver {
namespace {

double parse_tolerance(const std::string& text) {
  const auto value = formats::parse_number(text, {.mark = '.', .is_certain = false});
  if (!value || !(*value >= 0) || std::isinf(*value) ||
      text.find_first_of(" '") != std::string::npos) {
    throw_input_error("{} is not a number of 0 or more, such as 1e-4", quote(text));
  }
  return *value;
}

}  // namespace

void add_share_options(OptionList& list, JobOptions& job, bool has_ranks) {
  list.count("--threads", job.threads, 1, most_threads,
             has_ranks ? "Threads per rank (default: its share of the usable CPUs; on a cluster, 1)"
                       : "Threads (default: the usable CPUs)");
  list.size("--memory", job.memory_bytes,
            fmt::format("The budget{}, such as 512M (default: a safe share of what is free)",
                        has_ranks ? " on each host" : ""));
  list.flag("-q,--quiet", job.quiet, "Print no notes and no progress");
}

void add_kmeans_options(OptionList& list, KmeansRequest& request) {
  kmeans::Options& options = request.options;
  list.count("-k,--clusters", request.clusters, 1, kmeans::most_clusters,
             "How many clusters (default: the rows of --init)");
  list.count("--iterations", options.iterations, 0, 1'000'000'000,
             "Iterate at most N times (default: 300); 0 only labels the points");
  list.option(
      "--tolerance", "X",
      [&options](const std::string& text) { options.tolerance = parse_tolerance(text); },
      "Stop once the centres move less than this, as scikit-learn's tol (default: 1e-4)");
  list.choice(
      "--metric", {"euclidean", "cosine"},
      [&metric = request.metric](std::size_t word) { metric = static_cast<kmeans::Metric>(word); },
      "How distance is measured (default: euclidean)");
  list.text("--init", "FILE", request.init, "Start from these centres (default: k-means++)");
  list.count("--seed", options.seed, 0, std::numeric_limits<std::uint64_t>::max(),
             "For k-means++ (default: 1)");
  list.count("--starts", options.starts, 1, 1'000'000,
             "Run from N seeds in a row, and keep the least inertia (default: 1)");
  list.text(
      "-o,--output", "FILE", request.outputs.centres,
      "Write the centres: .npy, .csv, .parquet, .arrow, or else with tabs; - is standard output");
  list.text(
      "--labels", "FILE", request.outputs.labels,
      "Write each point's cluster, from 0: .npy, .csv, .parquet, .arrow, or else a line each");
  list.text("--distances", "FILE", request.outputs.distances,
            "Write each point's distance from its centre, in the same way");
  list.flag("--force", request.outputs.force, "Replace an output that Oarlock did not write");
  list.each(
      "--column-name", "NAME",
      [&names = request.column_names](const std::string& name) { names.push_back(name); },
      OptionList::hidden);
  list.each(
      "--init-name", "NAME",
      [&names = request.init_names](const std::string& name) { names.push_back(name); },
      OptionList::hidden);
}

void add_query_options(OptionList& list, QueryRequest& request) {
  list.text("--where", "CONDITION", request.where, "Keep the rows where this is true, as in SQL");
  list.text("--group-by", "COLUMNS", request.group_by, "Give a row for each of their combinations");
  list.text("--select", "LIST", request.select,
            "Columns or *; or count(*), and count, sum, min, max or mean of a column");
  list.count("--limit", request.limit, 0, std::numeric_limits<std::int64_t>::max(),
             "Give only the first N rows");
  list.text("--scratch", "FOLDER", request.scratch,
            "Where groups spill (default: the dataset's disk)");
  list.text("-o,--output", "FILE", request.result.path,
            "Write the rows: .csv, .parquet, .arrow, or else with tabs; - is standard output");
  list.flag("--force", request.result.force, "Replace an output that Oarlock did not write");
}

}  // namespace oarlock::driver
