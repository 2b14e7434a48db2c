// `oarlock graph import|generate|info`.
#include <memory>

#include "base/units.hpp"
#include "cli/graph_flags.hpp"
#include "cli/read_flags.hpp"
#include "driver/graph.hpp"

namespace oarlock::cli {
namespace {

void print_dataset(const Json& report, bool as_json) {
  if (as_json) return fmt::print("{}\n", report.dump());
  const auto count = [&](std::string_view key) {
    return format_count(report.at(key).as_unsigned());
  };
  std::string least_text;
  for (const auto& [algorithm, bytes] : report.at("least_memory_bytes").as_object()) {
    least_text += fmt::format("{}{} {}", least_text.empty() ? "" : ", ", algorithm,
                              format_size_flag(bytes.as_unsigned()));
  }
  fmt::print("dataset       {} ({})\n", report.at("dataset").as_string(),
             format_size(report.at("bytes").as_unsigned()));
  fmt::print("vertices      {}, with {} ids\n", count("vertices"),
             report.at("ids").as_string() == "text" ? "text" : "integer");
  fmt::print("edges         {}, {}, {}\n", count("edges"),
             report.at("directed").as_bool() ? "directed" : "undirected",
             report.at("weighted").as_bool() ? "weighted" : "unweighted");
  fmt::print("self-loops    {}\n", count("self_loops"));
  fmt::print("merged        {} repeated edges\n", count("merged_edges"));
  fmt::print("least memory  {}\n", least_text);
}

void add_writing_flags(Command command, graph::BuildOptions& build, driver::JobOptions& job) {
  command.flag("--force", build.force, "Write into a folder that is not a dataset");
  add_process_flags(command, job);
}

void add_import(Command graph) {
  const auto flags = std::make_shared<driver::GraphInput>();
  Command command = graph.subcommand("import", "Turn a graph file into a dataset",
                                     "oarlock graph import links.tsv.gz web.oar --memory 1G");
  add_input_flags(command, *flags, false);
  add_writing_flags(command, flags->build, flags->job);
  command.action([flags] {
    const std::string dataset = take_dataset(flags->inputs);
    print_dataset(driver::import_graph(*flags, dataset), flags->job.json);
  });
}

void add_generate(Command graph) {
  const auto flags = std::make_shared<driver::GenerateRequest>();
  Command command = graph.subcommand("generate", "Make a Kronecker graph or a grid",
                                     "oarlock graph generate kronecker:20 k20.oar --weighted");
  command.argument("RECIPE", flags->recipe, "kronecker:SCALE or grid:SIDE");
  command.flag("--weighted", flags->generate.weighted,
               "Give the edges whole weights from 1 to 255");
  command.count("--seed", flags->generate.seed, 0, UINT64_MAX, "The seed (default: 1)");
  command.argument("DATASET", flags->dataset, "The folder to write, such as web.oar");
  add_scratch_flag(command, flags->build);
  add_writing_flags(command, flags->build, flags->job);
  command.action([flags] { print_dataset(driver::generate_graph(*flags), flags->job.json); });
}

void add_info(Command graph) {
  const auto flags = std::make_shared<driver::GraphInput>();
  Command command = graph.subcommand("info", "Describe a graph and the memory that it needs",
                                     "oarlock graph info web.oar");
  add_input_flags(command, *flags);
  add_process_flags(command, flags->job);
  command.action([flags] { print_dataset(driver::describe_graph(*flags), flags->job.json); });
}

}  // namespace

void add_graph_dataset_commands(Command graph) {
  add_import(graph);
  add_generate(graph);
  add_info(graph);
}

}  // namespace oarlock::cli
