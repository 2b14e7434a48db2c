// Core numbers by peeling (Batagelj and Zaversnik, 2003), ignoring direction and loops.
//
// Level k removes the vertices that have at most k edges left, until there are none. A vertex is
// looked at once in each level up to its core number, so the work is linear in the edges.
#include <oarlock/graph.hpp>

namespace oarlock::graph {
namespace {

AlgorithmResult find_cores(Graph& graph, const Arguments&) {
  const UndirectedView view(graph);
  // The edges that a vertex has left, which stop falling at its core number.
  auto cores =
      weighted_degrees<std::uint32_t>(graph, Direction::out, Weights::ignored, Loops::ignored);
  graph.start_progress("kcore, step");
  std::uint32_t level = 0;
  const auto is_left = [&](Vertex v) { return cores[v] > level; };
  Frontier left = vertex_filter(graph.all(), is_left);
  for (; !left.empty(); left = vertex_filter(left, is_left)) {
    level = vertex_reduce(left, [&](Vertex v) { return cores[v]; }, Min());
    Frontier removed = vertex_filter(left, [&](Vertex v) { return cores[v] == level; });
    while (!removed.empty()) {
      removed = count_down(removed, cores, level);
    }
  }
  return {std::move(cores), {{"max_core", std::uint64_t{level}}}};
}

Footprint kcore_footprint(const Arguments&, bool) {
  return {.value_bytes = 4, .frontiers = 3, .is_undirected = true, .is_narrow = true};
}

}  // namespace

Algorithm describe_kcore() {
  return {.name = "kcore",
          .summary = "Find each vertex's core number",
          .example = "friends.csv --output cores.tsv",
          .value_name = "core",
          .footprint = kcore_footprint,
          .compute = find_cores};
}

}  // namespace oarlock::graph
