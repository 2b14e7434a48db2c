// The driver's commands, in this process. Each takes the flags of the program's, as keywords.
#include "bindings.hpp"
#include "driver/graph.hpp"
#include "driver/graph_import.hpp"
#include "driver/options/options.hpp"
#include "formats/python/channel.hpp"

namespace oarlock::python {
namespace {

using driver::Keywords;

/// As UTF-8, or as the bytes of a file's name.
using Words = std::vector<nb::bytes>;

std::string text_of(const nb::bytes& word) {
  return {word.c_str(), word.size()};
}

Keywords keywords_of(const std::vector<std::pair<std::string, nb::bytes>>& flags) {
  Keywords::Given given;
  given.reserve(flags.size());
  for (const auto& [name, value] : flags) {
    given.emplace_back(name, text_of(value));
  }
  return Keywords(std::move(given));
}

/// An import's last input is its dataset.
std::string take_last(formats::Inputs& inputs) {
  std::string last = std::move(inputs.at(inputs.size() - 1));
  inputs.pop_back();
  return last;
}

Json run_graph_command(bool imports, const formats::Inputs& inputs, Keywords& flags,
                       const driver::JobOptions& job) {
  driver::ImportRequest request{{job, inputs}};
  add_vertices_option(flags, request);
  add_edge_options(flags, request);
  flags.flag("--force", request.build.force, {});
  flags.finish();
  if (!imports) return describe_graph(request);
  request.dataset = take_last(request.inputs);
  return driver::import_graph(request).report;
}

Json run_table_command(const std::string& verb, const formats::Inputs& inputs, Keywords& flags,
                       const driver::JobOptions& job) {
  driver::QueryRequest request{{.inputs = inputs, .job = job}};
  add_query_options(flags, request);
  add_read_options(flags, request.read, "");
  flags.finish();
  if (verb == "query") return driver::run_query(request).report;
  if (verb == "info") return describe_table(request);
  const std::string dataset = take_last(request.inputs);
  return driver::import_table(request, dataset, request.result.force);
}

Json run_kmeans_command(const formats::Inputs& inputs, Keywords& flags,
                        const driver::JobOptions& job) {
  driver::KmeansRequest request{.inputs = inputs, .job = job};
  add_kmeans_options(flags, request);
  add_read_options(flags, request.table, "");
  flags.finish();
  return run_kmeans(request).report;
}

/// `command` is such as {"table", "query"}. Returns the report, as JSON.
std::string run_command(const std::vector<std::string>& command, const Words& words,
                        const std::vector<std::pair<std::string, nb::bytes>>& given) {
  formats::Inputs inputs(words.size());
  std::ranges::transform(words, inputs.begin(), text_of);
  Keywords flags = keywords_of(given);
  driver::JobOptions job;
  add_share_options(flags, job);
  const auto report = std::make_shared<std::string>();
  const auto call = [=](const Console::Listener& listener) mutable {
    job.in_process = listener;
    const std::string& group = command.at(0);
    *report =
        (group == "kmeans"  ? run_kmeans_command(inputs, flags, job)
         : group == "table" ? run_table_command(command.at(1), inputs, flags, job)
                            : run_graph_command(command.at(1) == "import", inputs, flags, job))
            .dump();
  };
  run_interruptibly(call, job.quiet);
  return *report;
}

/// From tables that Python serves on the sockets, which it takes over. `vertices` may be -1.
graph::Notes import_graph(int edges, int vertices, Work& work,
                          const std::vector<std::pair<std::string, nb::bytes>>& given,
                          const std::filesystem::path& dataset) {
  File edge_socket(edges, "the edges");
  File vertex_socket(vertices, "the vertices");
  Keywords flags = keywords_of(given);
  const GilRelease no_gil;
  driver::GraphInput input{.build = {.memory_bytes = work.share.memory_bytes}};
  add_edge_options(flags, input);
  flags.flag("--force", input.build.force, {});
  flags.finish();
  Team team({.threads = work.share.threads});
  return graph::import_served_graph(std::move(edge_socket), std::move(vertex_socket), input.read,
                                    dataset, input.build, team, work.console)
      .notes;
}

}  // namespace

void bind_commands(nb::module_& module) {
  module.def("run_command", run_command);
  module.def("import_graph", import_graph);
  module.def("use_own_python",
             [](const std::filesystem::path& program, const std::filesystem::path& packages) {
               formats::use_own_python({program, packages});
             });
}

}  // namespace oarlock::python
