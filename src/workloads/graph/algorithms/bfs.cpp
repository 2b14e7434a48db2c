// Breadth-first search. The frontier of step d is the vertices at depth d.
//
// The step that would reach a target is the largest so far, so it is never taken: the search ends
// when its frontier has a vertex with an edge to the target.
#include <oarlock/graph.hpp>
#include <oarlock/graph/paths.hpp>

namespace oarlock::graph {
namespace {

/// In a tiny graph, a step of the engine takes longer than a whole search with a queue. Returns
/// false, having done nothing, for any other graph.
bool search_with_queue(Graph& graph, const Arguments& arguments,
                       VertexArray<std::uint32_t>& depths) {
  if (graph.team().size() > 1 || graph.vertices() + graph.edges() > 4096 || is_bounded(arguments))
    return false;
  const VertexList sources = arguments.sources(graph);
  const auto csr = csr_in_memory(graph, Direction::out, graph.vertices() * sizeof(Vertex));
  if (!csr) return false;
  auto* next = static_cast<Vertex*>(csr->work_memory.get());
  Vertex* end = std::ranges::copy(*sources, next).out;
  for (const Vertex source : *sources) {
    depths[source] = 0;
  }
  for (; next != end; ++next) {
    for (const std::uint32_t target : csr->neighbours(static_cast<std::uint64_t>(*next))) {
      if (depths[Vertex(target)] != Depths::unreached) continue;
      depths[Vertex(target)] = depths[*next] + 1;
      *end++ = Vertex(target);
    }
  }
  return true;
}

AlgorithmResult find_depths(Graph& graph, const Arguments& arguments) {
  VertexArray<std::uint32_t> depths(graph, Depths::unreached);
  if (search_with_queue(graph, arguments, depths)) return {Depths{std::move(depths)}};
  Frontier frontier(graph, *arguments.sources(graph));
  VertexSet visited(graph);
  visited.insert(frontier);
  const auto local = is_bounded(arguments) ? graph.read_sparingly() : nullptr;
  std::optional<Vertex> target;
  std::optional<VertexSet> before_target;
  if (arguments.contains("target")) {
    target = graph.find(arguments.at("target"));
    static_cast<void>(
        edge_map(Frontier(graph, *target), before_target.emplace(graph), Direction::in));
  }
  const std::uint64_t most_depth = arguments.number("depth").value_or(Depths::unreached);
  graph.start_progress("bfs, depth");
  for (std::uint32_t depth = 0; !frontier.empty(); ++depth) {
    if (depth == Depths::unreached)
      throw InputError("a depth is beyond 2^32 - 2, which is the limit");
    vertex_map(frontier, [&depths, depth](Vertex vertex) { depths[vertex] = depth; });
    if (depth == most_depth || (target && depths.fetch(*target) == depth)) break;
    const auto leads_to_target = [&](Vertex vertex) { return before_target->contains(vertex); };
    const bool is_last = target && vertex_reduce(frontier, leads_to_target) > 0;
    frontier = is_last ? Frontier(graph, *target) : edge_map(frontier, visited);
  }
  if (!target) return {Depths{std::move(depths)}};

  const auto any_edge = [](Vertex) { return [](Vertex, double) { return true; }; };
  std::vector<std::string> path = trace_path(graph, depths, *target, Weights::ignored, any_edge);
  AlgorithmResult result{Depths{std::move(depths)}};
  if (path.empty()) {
    result.figures.emplace_back("distance", HUGE_VAL);
  } else {
    result.figures.emplace_back("distance", path.size() - 1);
  }
  result.figures.emplace_back("path", std::move(path));
  return result;
}

void count_reached(Graph& graph, const Arguments& arguments, AlgorithmResult& result) {
  const auto& depths = std::get<Depths>(result.values).values;
  const auto is_reached = [&](Vertex vertex) { return depths[vertex] != Depths::unreached; };
  describe_search(graph, arguments, vertex_reduce(graph.all(), is_reached), result);
}

Footprint bfs_footprint(const Arguments& arguments, bool) {
  return {.value_bytes = 4, .frontiers = 3, .vertex_sets = arguments.contains("target") ? 2U : 1U};
}

}  // namespace

Algorithm describe_bfs() {
  return {.name = "bfs",
          .summary = "Count the edges from a source to every vertex",
          .example = "links.tsv --source 42 --output depths.tsv",
          .options =
              search_options({"depth", AlgorithmOption::Kind::count, "Go no farther than N edges"}),
          .value_name = "depth",
          .footprint = bfs_footprint,
          .compute = find_depths,
          .summarise = count_reached};
}

}  // namespace oarlock::graph
