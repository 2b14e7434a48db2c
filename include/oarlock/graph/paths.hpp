// What the searches of the registry share: their options, and the figures of a path.
#pragma once

#include <algorithm>
#include <cmath>

#include "oarlock/graph/algorithm.hpp"
#include "oarlock/graph/edge_map.hpp"

namespace oarlock {

inline std::vector<AlgorithmOption> search_options(const AlgorithmOption& depth) {
  return source_options("A vertex to start from (default: the lowest id)",
                        {{"target", AlgorithmOption::Kind::vertex,
                          "Stop at this vertex, and give a shortest path to it"},
                         depth});
}

inline bool is_bounded(const Arguments& arguments) {
  return arguments.contains("target") || arguments.contains("depth");
}

/// Collective: the ids on a path to `target`, or none if it was not reached. Each vertex's depth is
/// one more than that of the vertex before it, which is the lowest by id for which
/// `fits(Vertex before, double weight)`. The test for a vertex is `fits_before(Vertex)`.
template <class FitsBefore>
std::vector<std::string> trace_path(Graph& graph, const VertexArray<std::uint32_t>& depths,
                                    Vertex target, Weights weights, const FitsBefore& fits_before) {
  std::uint32_t depth = depths.fetch(target);
  if (depth == Depths::unreached) return {};
  std::vector<std::string> ids{graph.id_of(target)};
  // Each id is held as a string, in the summary, in its JSON tree and in its text.
  const std::uint64_t bytes_per_id = 160 + 5 * ids[0].size();
  const auto room =
      graph.reserve(depth * bytes_per_id, "a path of " + std::to_string(depth) + " edges");
  graph.start_progress("path, edge", depth);
  for (Vertex vertex = target; depth-- > 0;) {
    const auto fits = fits_before(vertex);
    const auto precedes = [&](Vertex before, double weight) {
      return depths[before] == depth && fits(before, weight);
    };
    vertex = find_neighbour(graph, vertex, Direction::in, weights, precedes).value();
    ids.push_back(graph.id_of(vertex));
  }
  std::ranges::reverse(ids);
  return ids;
}

/// Puts `source` or `sources`, and `reached`, before the other figures.
inline void describe_search(Graph& graph, const Arguments& arguments, std::uint64_t reached,
                            AlgorithmResult& result) {
  const VertexList sources = arguments.sources(graph);
  auto& figures = result.figures;
  figures.emplace(figures.begin(), "reached", reached);
  if (sources->size() == 1) {
    figures.emplace(figures.begin(), "source", graph.id_of(sources->front()));
  } else {
    figures.emplace(figures.begin(), "sources", sources->size());
  }
}

}  // namespace oarlock
