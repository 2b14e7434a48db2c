// Lists the algorithms. A new one is a file in algorithms/, and an entry here.
#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "graph/analysis.hpp"
#include "graph/engine/engine.hpp"

namespace oarlock {

namespace graph {
Algorithm describe_bfs();
Algorithm describe_cc();
Algorithm describe_pagerank();
Algorithm describe_sssp();
}  // namespace graph

std::span<const Algorithm> algorithms() {
  static const std::array all{graph::describe_bfs(), graph::describe_cc(),
                              graph::describe_pagerank(), graph::describe_sssp()};
  return all;
}

const Algorithm& find_algorithm(std::string_view name) {
  const auto found = std::ranges::find(algorithms(), name, &Algorithm::name);
  if (found == algorithms().end()) throw_input_error("there is no algorithm {}", printable(name));
  return *found;
}

std::optional<std::uint64_t> Arguments::number(const std::string& name) const {
  if (!contains(name)) return std::nullopt;
  const std::string& text = at(name);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    throw_input_error("{} must be a whole number, and is {}", name, printable(text));
  return value;
}

Vertex Arguments::vertex(const std::string& name, const Graph& graph) const {
  return contains(name) ? graph.find(at(name)) : graph.first();
}

AlgorithmResult Algorithm::run(Graph& graph, const Arguments& arguments) const {
  graph::check_arguments(graph.engine().job().graph, *this, arguments);
  AlgorithmResult result = compute(graph, arguments);
  if (summarise != nullptr) summarise(graph, arguments, result);
  return result;
}

}  // namespace oarlock
