// Label propagation, as LDBC Graphalytics defines it.
//
// In each iteration every vertex takes the commonest label among its neighbours' old ones, and the
// lowest of several. A neighbour with an edge in each direction counts twice. Only a vertex whose
// neighbour has just changed can change.
#include <oarlock/graph.hpp>

namespace oarlock::graph {
namespace {

constexpr std::uint64_t default_iterations = 10;

/// `own` is the label that a loop counts for, and that a vertex without edges keeps.
std::uint32_t commonest(const Tally& tally, std::uint32_t own) {
  std::pair<std::int64_t, std::uint32_t> best{-tally.loop, own};
  for (const LabelWeight& each : tally.labels) {
    best = std::min(best, {-each.weight - (each.label == own ? tally.loop : 0), each.label});
  }
  return best.second;
}

/// The first iteration where every edge has one vote, since all labels then differ.
Labels take_lowest(Graph& graph, const Labels& own) {
  Labels lowest{VertexArray<std::uint32_t>(graph)};
  gather(own.places, Min(), along(Direction::out), [&](Vertex v, std::uint32_t label) {
    lowest.places[v] = label == Min::identity<std::uint32_t>() ? own.places[v] : label;
  });
  return lowest;
}

AlgorithmResult propagate_labels(Graph& graph, const Arguments& arguments) {
  const std::uint64_t iterations = arguments.number("iterations").value_or(default_iterations);
  const UndirectedView view(graph, UndirectedView::Keep::directions);
  Labels labels = own_labels(graph);
  std::uint64_t done = iterations > 0 && view.weights() == Weights::ignored ? 1 : 0;
  if (done > 0) labels = take_lowest(graph, labels);
  VertexArray<std::uint32_t>& next = labels.places;
  ReplicatedArray<std::uint32_t> old(graph);
  const auto publish = [&](const Frontier& vertices) {
    broadcast_map(
        vertices, [&](Vertex v) { return next[v]; },
        [&](Vertex v, std::uint32_t label) { old[v] = label; });
  };
  publish(graph.all());

  LabelTally tally(graph, {view.weights()});
  graph.start_own_progress("cdlp, iteration", iterations - done);
  Frontier active = graph.all();
  for (; done < iterations && !active.empty(); ++done) {
    tally.map(active, old, [&](Vertex v, const Tally& labels_around) {
      next[v] = commonest(labels_around, old[v]);
    });
    const Frontier changed = vertex_filter(active, [&](Vertex v) { return next[v] != old[v]; });
    publish(changed);
    VertexSet neighbours(graph);
    if (done + 1 < iterations) active = edge_map(changed, neighbours);
    graph.advance_progress();
  }

  replica_map(graph, [&](Vertex v) { old[v] = 0; });
  broadcast_map(
      graph.all(), [&](Vertex v) { return next[v]; },
      [&](Vertex, std::uint32_t label) {
        const std::atomic_ref is_used(old.values()[label]);
        if (is_used.load(std::memory_order_relaxed) == 0)
          is_used.store(1, std::memory_order_relaxed);
      });
  const auto communities = static_cast<std::uint64_t>(std::ranges::count(old.values(), 1U));
  return {std::move(labels), {{"communities", communities}}};
}

Footprint cdlp_footprint(const Arguments&, bool) {
  return {.value_bytes = 4,
          .frontiers = 4,
          .vertex_sets = 1,
          .replicated_bytes = 4,
          .longest_list_bytes = LabelTally::bytes_per_edge,
          .is_undirected = true,
          .is_narrow = true};
}

}  // namespace

Algorithm describe_cdlp() {
  return {.name = "cdlp",
          .summary = "Find communities by label propagation",
          .example = "friends.csv --iterations 20 --output communities.tsv",
          .options = {{"iterations", AlgorithmOption::Kind::count, "Iterate N times (default: 10)",
                       1'000'000}},
          .value_name = "community",
          .values_are_ids = true,
          .footprint = cdlp_footprint,
          .compute = propagate_labels};
}

}  // namespace oarlock::graph
