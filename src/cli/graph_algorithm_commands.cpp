// `oarlock graph bfs|cc|pagerank|sssp`.
#include <memory>

#include "base/units.hpp"
#include "cli/graph_flags.hpp"
#include "cli/results.hpp"
#include "driver/graph.hpp"

namespace oarlock::cli {
namespace {

using graph::Algorithm;

std::string describe(const Json& report) {
  const auto count = [&](std::string_view key) {
    return format_count(report.at(key).as_unsigned());
  };
  const auto time = [&](std::string_view key) {
    return format_seconds(report.at(key).as_double());
  };
  std::string text;
  if (const Json* top = report.find("top")) {
    for (const Json& vertex : top->as_list()) {
      text += fmt::format("{:<#12.6g} {}\n", vertex.at("pagerank").as_double(),
                          printable(vertex.at("id").as_string()));
    }
    text += fmt::format("\niterations  {}\n", count("iterations"));
  } else if (const Json* source = report.find("source")) {
    text += fmt::format("source      {}\nreached     {}\n", printable(source->as_string()),
                        count("reached"));
  } else {
    text += fmt::format("components  {}\nlargest     {}\n", count("components"), count("largest"));
  }
  if (const std::string& device = report.at("device").as_string(); device != "cpu") {
    text += fmt::format("gpu         {}\n", device);
  }
  return text + fmt::format(
                    "vertices    {}\nedges       {}\n"
                    "time        {} (load {}, in all {})\nread        {}\n",
                    count("vertices"), count("edges"), time("seconds"), time("load_seconds"),
                    time("wall_seconds"), format_size(report.at("bytes_read").as_unsigned()));
}

void add_algorithm(Command graph, Algorithm algorithm, const std::string& summary,
                   const std::string& example) {
  const auto flags = std::make_shared<driver::AnalysisRequest>();
  graph::Analysis& analysis = flags->analysis;
  analysis.algorithm = algorithm;
  const std::string name(name_of(algorithm));
  Command command =
      graph.subcommand(name, summary, fmt::format("oarlock graph {} {}", name, example));

  const bool is_pagerank = algorithm == Algorithm::pagerank;
  command.text(
      "--source", "ID", analysis.source,
      has_source(analysis) ? "The vertex to start from (default: the lowest id)" : Command::hidden);
  command.count("--iterations", analysis.iterations, 0, 1'000'000,
                is_pagerank ? "Iterate N times (default: until no rank changes by 1e-6 of itself)"
                            : Command::hidden);
  if (is_pagerank)
    command.flag("--weighted", analysis.weighted, "Share rank by the edges' weights");
  command.text("-o,--output", "FILE", analysis.output,
               "Write each vertex's id and value: .csv, .parquet, .arrow, or else with tabs; - is "
               "standard output");
  command.flag("--force", analysis.force, "Replace an output that Oarlock did not write");
  // For the Python package.
  command.flag("--array", analysis.as_array, Command::hidden);
  add_job_flags(command, flags->job);
  add_input_flags(command, *flags);
  command.action([flags] { print_workload(driver::analyse_graph(*flags), flags->job, describe); });
}

}  // namespace

void add_graph_algorithm_commands(Command graph) {
  add_algorithm(graph, Algorithm::bfs, "Count the edges from a source to every vertex",
                "links.tsv --source 42 --output depths.tsv");
  add_algorithm(graph, Algorithm::cc, "Find the weakly connected components",
                "web.oar -n 4 --output components.tsv");
  add_algorithm(graph, Algorithm::pagerank, "Rank the vertices by PageRank",
                "links.tsv.gz --memory 1G --output ranks.tsv");
  add_algorithm(graph, Algorithm::sssp, "Find the shortest weighted distances from a source",
                "roads.gr --source 1 --output distances.tsv");
}

}  // namespace oarlock::cli
