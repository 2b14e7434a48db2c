// The number of each vertex's edges, or the sum of their weights. In all, a loop counts twice.
#include <oarlock/graph.hpp>

#include <cmath>

namespace oarlock::graph {
namespace {

template <class T>
VertexArray<T> degrees_of(Graph& graph, const std::string& direction, Weights weights) {
  if (!graph.is_directed())
    return weighted_degrees<T>(graph, Direction::out, weights, Loops::twice);
  auto degrees =
      weighted_degrees<T>(graph, direction == "in" ? Direction::in : Direction::out, weights);
  if (direction != "both") return degrees;
  const auto in = weighted_degrees<T>(graph, Direction::in, weights);
  vertex_map(graph.all(), [&](Vertex vertex) { degrees[vertex] += in[vertex]; });
  return degrees;
}

AlgorithmResult count_edges(Graph& graph, const Arguments& arguments) {
  const std::string direction =
      arguments.contains("direction") ? arguments.at("direction") : "both";
  if (!arguments.contains("weighted"))
    return {degrees_of<std::uint64_t>(graph, direction, Weights::ignored)};
  auto sums = degrees_of<double>(graph, direction, Weights::strengths);
  if (vertex_reduce(graph.all(), [&](Vertex vertex) { return !std::isfinite(sums[vertex]); }) > 0)
    throw InputError("the weights of a vertex add up to more than a double holds; scale them down");
  return {std::move(sums)};
}

Footprint degree_footprint(const Arguments& arguments, bool) {
  return {.value_bytes = 16,
          .weights = arguments.contains("weighted") ? Weights::strengths : Weights::ignored};
}

}  // namespace

Algorithm describe_degree() {
  return {
      .name = "degree",
      .summary = "Count the edges of each vertex",
      .example = "links.tsv --direction in --output degrees.tsv",
      .options = {{.name = "direction",
                   .kind = AlgorithmOption::Kind::choice,
                   .help = "Count the edges that arrive, those that leave, or both (default: both)",
                   .choices = {"in", "out", "both"}},
                  {"weighted", AlgorithmOption::Kind::flag, "Add up their weights"}},
      .value_name = "degree",
      .shows_top = true,
      .footprint = degree_footprint,
      .compute = count_edges};
}

}  // namespace oarlock::graph
