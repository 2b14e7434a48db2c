// Breadth-first search. The frontier of step d is the vertices at depth d.
#include <oarlock/graph.hpp>

namespace oarlock::graph {
namespace {

AlgorithmResult find_depths(Graph& graph, const Arguments& arguments) {
  VertexArray<std::uint32_t> depths(graph, Depths::unreached);
  Frontier frontier(graph, arguments.vertex("source", graph));
  VertexSet visited(graph);
  visited.insert(frontier);
  graph.start_progress("bfs, depth");
  for (std::uint32_t depth = 0; !frontier.empty(); ++depth) {
    if (depth == Depths::unreached)
      throw InputError("a depth is beyond 2^32 - 2, which is the limit");
    vertex_map(frontier, [&depths, depth](Vertex vertex) { depths[vertex] = depth; });
    frontier = edge_map(frontier, visited);
  }
  return {Depths{std::move(depths)}};
}

void count_reached(Graph& graph, const Arguments& arguments, AlgorithmResult& result) {
  const auto& depths = std::get<Depths>(result.values).values;
  const auto is_reached = [&](Vertex vertex) { return depths[vertex] != Depths::unreached; };
  result.figures = {{"source", graph.id_of(arguments.vertex("source", graph))},
                    {"reached", vertex_reduce(graph.all(), is_reached)}};
}

}  // namespace

Algorithm describe_bfs() {
  return {.name = "bfs",
          .summary = "Count the edges from a source to every vertex",
          .example = "links.tsv --source 42 --output depths.tsv",
          .options = {{"source", AlgorithmOption::Kind::vertex,
                       "The vertex to start from (default: the lowest id)"}},
          .value_name = "depth",
          .footprint =
              [](const Arguments&, bool) {
                return Footprint{.value_bytes = 4, .frontiers = 3, .vertex_sets = 1};
              },
          .compute = find_depths,
          .summarise = count_reached};
}

}  // namespace oarlock::graph
