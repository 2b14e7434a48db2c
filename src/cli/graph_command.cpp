// `oarlock graph`: the group, and the flags that its commands share.
#include "cli/commands.hpp"
#include "cli/graph_flags.hpp"
#include "cli/read_flags.hpp"

namespace oarlock::cli {

void add_scratch_flag(Command command, graph::BuildOptions& build) {
  command.option(
      "--scratch", "FOLDER", [&build](const std::string& path) { build.scratch = path; },
      "Where to spill while sorting (default: the dataset's disk)");
}

void add_input_flags(Command command, driver::GraphInput& flags, bool takes_dataset) {
  command.text("--vertices", "FILE", flags.read.vertices,
               "More vertices, one per row, which need not have an edge");
  add_edge_input_flags(command, flags, takes_dataset);
}

void add_edge_input_flags(Command command, driver::GraphInput& flags, bool takes_dataset) {
  command.argument("INPUT", flags.inputs,
                   takes_dataset ? "A dataset; or files of edges, patterns, folders of parts, or -"
                                 : "Files of edges, patterns, folders of parts, or -, perhaps "
                                   "after a dataset to add them to; and last the DATASET to write");
  add_read_flags(command, flags.read);
  const auto choose = [&flags](std::size_t chosen) {
    flags.build.duplicates = chosen == 0 ? graph::Duplicates::min : graph::Duplicates::sum;
  };
  command.choice("--duplicates", {"min", "sum"}, choose,
                 "The weight of a repeated edge (default: min for sssp, sum for pagerank)");
  add_scratch_flag(command, flags.build);
}

void add_graph_command(Command program) {
  const Command graph = program.subcommand("graph", "Analyse graphs, also those larger than memory",
                                           "oarlock graph cc links.tsv.gz --memory 1G");
  add_graph_algorithm_commands(graph);
  add_graph_dataset_commands(graph);
}

}  // namespace oarlock::cli
