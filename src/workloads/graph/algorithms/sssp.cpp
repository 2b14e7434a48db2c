// Single-source shortest paths by delta-stepping (Meyer and Sanders, 2003).
//
// A vertex waits in the buckets from when its distance falls until its edges are relaxed. Rounded
// addition is monotonic, so any order of steps ends at the same distances, bit for bit.
#include <oarlock/graph.hpp>
#include <oarlock/graph/paths.hpp>

#include <cmath>
#include <functional>

namespace oarlock::graph {
namespace {

const auto along_lengths = along(Direction::out, Weights::lengths, std::plus());

/// The same search where every edge has the length 1.
Arguments as_bfs(Arguments arguments) {
  if (const auto depth = arguments.real("depth"))
    arguments["depth"] = std::to_string(static_cast<std::uint64_t>(std::min(*depth, 0x1p63)));
  return arguments;
}

/// Leaves every vertex unreached that is farther than `limit` or than the target.
void relax_within(Graph& graph, Buckets& buckets, VertexArray<double>& distances, double limit,
                  std::optional<Vertex> target) {
  for (Frontier bucket = buckets.take(); !bucket.empty(); bucket = buckets.take()) {
    if (target) limit = std::min(limit, distances.fetch(*target));
    bucket = vertex_filter(bucket, [&](Vertex vertex) { return distances[vertex] <= limit; });
    if (bucket.empty()) break;
    edge_map(bucket, buckets, along_lengths);
  }
  vertex_map(graph.all(), [&](Vertex vertex) {
    if (distances[vertex] > limit) distances[vertex] = HUGE_VAL;
  });
}

/// Of the shortest paths, one with the fewest edges. Distances alone would not do to find it,
/// since edges of length 0 may form cycles.
std::vector<std::string> find_path(Graph& graph, const VertexArray<double>& distances,
                                   Frontier frontier, Vertex target) {
  if (distances.fetch(target) == HUGE_VAL) return {};
  VertexArray<std::uint32_t> depths(graph, Depths::unreached);
  VertexArray<double> arrivals(graph, HUGE_VAL);
  const auto is_next = [&](Vertex vertex) {
    return depths[vertex] == Depths::unreached && arrivals[vertex] == distances[vertex];
  };
  for (std::uint32_t depth = 0;; ++depth) {
    if (depth == Depths::unreached)
      throw InputError("a path has over 2^32 - 2 edges, which is the limit");
    vertex_map(frontier, [&](Vertex vertex) { depths[vertex] = depth; });
    if (depths.fetch(target) == depth) break;
    frontier =
        vertex_filter(edge_map(frontier, distances, arrivals, Min(), along_lengths), is_next);
  }
  return trace_path(graph, depths, target, Weights::lengths, [&](Vertex vertex) {
    return [&, distance = distances.fetch(vertex)](Vertex before, double length) {
      return distances[before] + length == distance;
    };
  });
}

AlgorithmResult find_distances(Graph& graph, const Arguments& arguments) {
  if (!graph.is_weighted()) return find_algorithm("bfs").compute(graph, as_bfs(arguments));
  VertexArray<double> distances(graph, HUGE_VAL);
  Frontier sources(graph, *arguments.sources(graph));
  vertex_map(sources, [&](Vertex source) { distances[source] = 0; });
  const auto local = is_bounded(arguments) ? graph.read_sparingly() : nullptr;
  std::optional<Vertex> target;
  if (arguments.contains("target")) target = graph.find(arguments.at("target"));
  graph.start_progress("sssp, step");
  {
    Buckets buckets(distances);
    buckets.insert(sources);
    if (is_bounded(arguments)) {
      relax_within(graph, buckets, distances, arguments.real("depth").value_or(HUGE_VAL), target);
    } else {
      relax_all(buckets, along_lengths);
    }
  }
  if (!target) return {std::move(distances)};
  const double distance = distances.fetch(*target);
  std::vector<std::string> path = find_path(graph, distances, std::move(sources), *target);
  return {std::move(distances), {{"distance", distance}, {"path", std::move(path)}}};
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
  describe_search(graph, arguments, vertex_reduce(graph.all(), is_reached), result);
}

Footprint sssp_footprint(const Arguments& arguments, bool is_weighted) {
  if (!is_weighted) return find_algorithm("bfs").footprint(arguments, is_weighted);
  const bool has_target = arguments.contains("target");
  return {.value_bytes = has_target ? 20U : 8U,
          .frontiers = is_bounded(arguments) ? 3U : 2U,
          .buckets = 1,
          .reads = Footprint::Reads::out_edges,
          .weights = Weights::lengths};
}

}  // namespace

Algorithm describe_sssp() {
  return {.name = "sssp",
          .summary = "Find the shortest weighted distances from a source",
          .example = "roads.gr --source 1 --output distances.tsv",
          .options = search_options(
              {"depth", AlgorithmOption::Kind::real, "Go no farther than this sum of weights"}),
          .value_name = "distance",
          .footprint = sssp_footprint,
          .compute = find_distances,
          .summarise = check_distances};
}

}  // namespace oarlock::graph
