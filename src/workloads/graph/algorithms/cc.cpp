// Weakly connected components by sampling (Afforest: Sutton, Ben-Nun and Barak, IPDPS 2018).
//
// Joining each vertex to its first two neighbours forms most of the largest component. An edge with
// both ends in it changes nothing, so only the other vertices' edges are read at all.
#include <oarlock/graph.hpp>

namespace oarlock::graph {
namespace {

AlgorithmResult label_components(Graph& graph, const Arguments&) {
  DisjointSets components(graph);
  components.join_first_edges();
  components.join_edges(components.outside_largest());
  return {std::move(components)};
}

void count_components(Graph&, const Arguments&, AlgorithmResult& result) {
  const DisjointSets::Sizes sizes = std::get<DisjointSets>(result.values).sizes();
  result.figures = {{"components", sizes.sets}, {"largest", sizes.largest}};
}

}  // namespace

Algorithm describe_cc() {
  return {.name = "cc",
          .summary = "Find the weakly connected components",
          .example = "web.oar -n 4 --output components.tsv",
          .value_name = "component",
          .values_are_ids = true,
          .footprint = [](const Arguments&,
                          bool) { return Footprint{.frontiers = 1, .disjoint_sets = 1}; },
          .compute = label_components,
          .summarise = count_components};
}

}  // namespace oarlock::graph
