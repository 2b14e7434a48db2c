// The driver's commands, in this process. Each takes the flags of the program's, as keywords.
#include "bindings.hpp"
#include "driver/in_process.hpp"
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
    *report = driver::run_command(command, inputs, flags, job).dump();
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
  const auto served = [](File& socket, const char* name) -> graph::OpenTable {
    if (!socket) return nullptr;
    return [&socket, name](formats::ReadJob& job) {
      return formats::open_python_table(std::move(socket), name, job);
    };
  };
  return driver::import_tables(served(edge_socket, "the table of edges"),
                               served(vertex_socket, "the vertices"), flags, dataset, work.share,
                               work.console);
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
