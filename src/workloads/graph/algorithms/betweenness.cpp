// Betweenness centrality (Brandes, 2001), from all vertices or from some.
//
// A search from each source counts the shortest paths to each vertex, level by level. Going back,
// each vertex takes from the next level its part of the paths that end there or beyond. A mesh has
// more shortest paths than a double can count, so a search that meets too many works with their
// logarithms.
#include <oarlock/graph.hpp>

#include <cmath>
#include <random>
#include <set>

namespace oarlock::graph {
namespace {

/// Both are combiners that add counts.
struct PlainCounts : Sum {
  static constexpr double most = 1e250;
  static constexpr double one = 1;
  static double ratio(double value, double count) { return value / count; }
  static double product(double count, double other) { return count * other; }
};

struct LogarithmicCounts {
  static constexpr double most = HUGE_VAL;
  static constexpr double one = 0;
  static double ratio(double value, double count) { return std::log(value) - count; }
  static double product(double count, double other) { return std::exp(count + other); }

  template <class T>
  static T identity() {
    return -HUGE_VAL;
  }
  double operator()(double count, double other) const {
    const auto [low, high] = std::minmax(count, other);
    return low == -HUGE_VAL ? high : high + std::log1p(std::exp(low - high));
  }
};

struct Centrality {
  explicit Centrality(Graph& of) : graph(of), totals(of), paths(of), shares(of), levels(of) {}

  /// Returns false, having added nothing, if there are too many paths for `Counts`.
  template <class Counts>
  bool add_source(Vertex source) {
    const double none = Counts::template identity<double>();
    VertexSet visited(graph);
    Frontier level(graph, source);
    visited.insert(level);
    vertex_map(level, [&](Vertex v) { paths[v] = Counts::one; });
    for (Frontier next = edge_map(level, visited); !next.empty(); next = edge_map(level, visited)) {
      vertex_map(next, [&](Vertex v) { paths[v] = shares[v] = none; });
      edge_map(level, next, paths, Counts());
      level = std::move(next);
      levels.push(level);
      if (vertex_reduce(level, [&](Vertex v) { return paths[v]; }, Max()) <= Counts::most) continue;
      while (!levels.empty()) {
        level = levels.pop();
      }
      return false;
    }
    for (std::optional<Frontier> deeper; !levels.empty(); deeper = std::move(level)) {
      level = levels.pop();
      if (deeper) edge_map(*deeper, level, shares, Counts(), along(Direction::in));
      vertex_map(level, [&](Vertex v) {
        const double dependency = Counts::product(paths[v], shares[v]);
        totals[v] += dependency;
        shares[v] = Counts::ratio(1 + dependency, paths[v]);
      });
    }
    return true;
  }

  Graph& graph;
  VertexArray<double> totals;
  VertexArray<double> paths;
  /// What a vertex passes back for each path to it.
  VertexArray<double> shares;
  FrontierStack levels;
};

/// Floyd's sampling, of places among the ids.
std::vector<Vertex> draw_sources(const Graph& graph, std::uint64_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::set<std::uint64_t> places;
  for (std::uint64_t end = graph.vertices() - count + 1; end <= graph.vertices(); ++end) {
    if (!places.insert(random() % end).second) places.insert(end - 1);
  }
  std::vector<Vertex> sources(places.size());
  std::ranges::transform(places, sources.begin(), [&](auto place) { return graph.at(place); });
  return sources;
}

AlgorithmResult find_betweenness(Graph& graph, const Arguments& arguments) {
  const std::uint64_t samples = arguments.number("samples").value_or(graph.vertices());
  const bool is_sampled = samples < graph.vertices();
  std::vector<Vertex> sources;
  if (is_sampled) sources = draw_sources(graph, samples, arguments.number("seed").value_or(1));
  if (arguments.contains("source")) sources = arguments.sources(graph);
  const std::uint64_t count = sources.empty() ? graph.vertices() : sources.size();

  Centrality centrality(graph);
  graph.start_own_progress("betweenness, source", count);
  bool counts_fit = true;
  for (std::uint64_t at = 0; at < count; ++at) {
    const Vertex source = sources.empty() ? Vertex(at) : sources[at];
    counts_fit = counts_fit && centrality.add_source<PlainCounts>(source);
    if (!counts_fit) centrality.add_source<LogarithmicCounts>(source);
    graph.advance_progress();
  }

  // Of the others, a vertex has had `samples` as sources, or one less if it was drawn itself.
  VertexArray<double>& totals = centrality.totals;
  const auto drawn = static_cast<double>(samples);
  const double scale = (is_sampled ? static_cast<double>(graph.vertices() - 1) / drawn : 1) /
                       (graph.is_directed() ? 1 : 2);
  vertex_map(graph.all(), [&](Vertex v) { totals[v] *= scale; });
  if (is_sampled && samples > 1)
    vertex_map(Frontier(graph, sources), [&](Vertex v) { totals[v] *= drawn / (drawn - 1); });
  return {std::move(totals), {{"sources", count}}};
}

Footprint betweenness_footprint(const Arguments&, bool) {
  return {.value_bytes = 32, .frontiers = 4, .vertex_sets = 1};
}

}  // namespace

Algorithm describe_betweenness() {
  using Kind = AlgorithmOption::Kind;
  return {
      .name = "betweenness",
      .summary = "Count the shortest paths that pass through each vertex",
      .example = "friends.csv --undirected --samples 256 --output betweenness.tsv",
      .options = source_options("Count only the paths from this vertex (default: all)",
                                {{.name = "samples",
                                  .kind = Kind::count,
                                  .help = "Estimate it from N random sources",
                                  .least = 1,
                                  .excludes = {"source", "sources"}},
                                 {"seed", Kind::count, "The seed of that sample (default: 1)"}}),
      .value_name = "betweenness",
      .shows_top = true,
      .footprint = betweenness_footprint,
      .compute = find_betweenness};
}

}  // namespace oarlock::graph
