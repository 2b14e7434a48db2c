// Counts the triangles at each vertex, ignoring direction and loops.
#include <oarlock/graph.hpp>

namespace oarlock::graph {
namespace {

AlgorithmResult count_all(Graph& graph, const Arguments&) {
  const UndirectedView view(graph);
  VertexArray<std::uint64_t> counts = count_triangles(graph);
  const std::uint64_t corners = vertex_reduce(graph.all(), [&](Vertex v) { return counts[v]; });
  return {std::move(counts), {{"triangles", corners / 3}}};
}

Footprint triangles_footprint(const Arguments&, bool) {
  return {.value_bytes = 8,
          .replicated_bytes = triangle_index_bytes,
          .fixed_bytes = least_triangle_bytes,
          .is_undirected = true};
}

}  // namespace

Algorithm describe_triangles() {
  return {.name = "triangles",
          .summary = "Count the triangles at each vertex",
          .example = "friends.csv --output triangles.tsv",
          .value_name = "triangles",
          .shows_top = true,
          .footprint = triangles_footprint,
          .compute = count_all};
}

}  // namespace oarlock::graph
