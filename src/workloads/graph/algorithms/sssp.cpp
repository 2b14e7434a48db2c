// Single-source shortest paths by delta-stepping (Meyer and Sanders, 2003).
//
// A vertex waits in the buckets from when its distance falls until its edges are relaxed. Rounded
// addition is monotonic, so any order of steps ends at the same distances, bit for bit.
#include <oarlock/graph.hpp>

#include <cmath>
#include <functional>

namespace oarlock::graph {
namespace {

AlgorithmResult find_distances(Graph& graph, const Arguments& arguments) {
  if (!graph.is_weighted()) return find_algorithm("bfs").compute(graph, arguments);
  VertexArray<double> distances(graph, HUGE_VAL);
  const Frontier sources(graph, arguments.vertex("source", graph));
  vertex_map(sources, [&](Vertex source) { distances[source] = 0; });
  Buckets buckets(distances);
  buckets.insert(sources);
  graph.start_progress("sssp, step");
  relax_all(buckets, along(Direction::out, Weights::lengths, std::plus()));
  return {std::move(distances)};
}

void check_distances(Graph& graph, const Arguments& arguments, AlgorithmResult& result) {
  if (!graph.is_weighted()) return find_algorithm("bfs").summarise(graph, arguments, result);
  const auto& distances = std::get<VertexArray<double>>(result.values);
  const auto is_reached = [&](Vertex vertex) { return distances[vertex] < HUGE_VAL; };
  // Below this limit, adding any finite weight rounds to a finite sum.
  const auto is_huge = [&](Vertex vertex) {
    return is_reached(vertex) && distances[vertex] >= 0x1p969;
  };
  if (vertex_reduce(graph.all(), is_huge) > 0)
    throw InputError("a distance is too large; scale the weights down");
  result.figures = {{"source", graph.id_of(arguments.vertex("source", graph))},
                    {"reached", vertex_reduce(graph.all(), is_reached)}};
}

Footprint sssp_footprint(const Arguments& arguments, bool is_weighted) {
  if (!is_weighted) return find_algorithm("bfs").footprint(arguments, is_weighted);
  return {.value_bytes = 8,
          .frontiers = 2,
          .buckets = 1,
          .reads = Footprint::Reads::out_edges,
          .weights = Weights::lengths};
}

}  // namespace

Algorithm describe_sssp() {
  return {.name = "sssp",
          .summary = "Find the shortest weighted distances from a source",
          .example = "roads.gr --source 1 --output distances.tsv",
          .options = {{"source", AlgorithmOption::Kind::vertex,
                       "The vertex to start from (default: the lowest id)"}},
          .value_name = "distance",
          .footprint = sssp_footprint,
          .compute = find_distances,
          .summarise = check_distances};
}

}  // namespace oarlock::graph
