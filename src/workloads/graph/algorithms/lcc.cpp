// The local clustering coefficient, as LDBC Graphalytics defines it: of the edges that could lead
// from one neighbour of a vertex to another, the part that exists. Neighbours are those in either
// direction, and an undirected edge leads both ways.
#include <oarlock/graph.hpp>

namespace oarlock::graph {
namespace {

AlgorithmResult find_coefficients(Graph& graph, const Arguments&) {
  const double ways = graph.is_directed() ? 1 : 2;
  const UndirectedView view(graph, UndirectedView::Keep::directions);
  auto coefficients =
      weighted_degrees<double>(graph, Direction::out, Weights::ignored, Loops::ignored);
  const VertexArray<std::uint64_t> edges = count_triangles(graph, view.weights());
  const double total = vertex_reduce(graph.all(), [&](Vertex v) {
    const double neighbours = coefficients[v];
    return coefficients[v] = edges[v] == 0 ? 0
                                           : ways * static_cast<double>(edges[v]) /
                                                 (neighbours * (neighbours - 1));
  });
  const double mean = total == 0 ? 0 : total / static_cast<double>(graph.vertices());
  return {std::move(coefficients), {{"mean", mean}}};
}

Footprint lcc_footprint(const Arguments& arguments, bool is_weighted) {
  Footprint footprint = find_algorithm("triangles").footprint(arguments, is_weighted);
  footprint.value_bytes += sizeof(double);
  return footprint;
}

}  // namespace

Algorithm describe_lcc() {
  return {.name = "lcc",
          .summary = "Find each vertex's local clustering coefficient",
          .example = "friends.csv --undirected --output clustering.tsv",
          .value_name = "lcc",
          .footprint = lcc_footprint,
          .compute = find_coefficients};
}

}  // namespace oarlock::graph
