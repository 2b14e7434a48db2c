// Betweenness centrality (Brandes, 2001), from all vertices or from some.
//
// A search from each source counts the shortest paths to each vertex, level by level. Going back,
// each vertex takes from the next level its part of the paths that end there or beyond. A mesh has
// more shortest paths than a double can count, so a search that meets too many works with their
// logarithms. The threads share each search, unless the graph is so small that they do better with
// one each.
#include <oarlock/graph.hpp>

#include <cmath>
#include <random>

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

/// Searches on all threads and ranks.
struct SharedSearch {
  explicit SharedSearch(Graph& of, VertexArray<double>& into)
      : graph(of), totals(into), paths(of), shares(of), levels(of) {}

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
  VertexArray<double>& totals;
  VertexArray<double> paths;
  /// What a vertex passes back for each path to it.
  VertexArray<double> shares;
  FrontierStack levels;
};

/// The same on one thread.
struct alignas(64) SerialSearch {
  struct State {
    /// The shares replace the paths on the way back.
    double paths_or_share;
    /// From 1, or 0 for a vertex that is not reached.
    std::uint32_t level;
  };
  static constexpr std::uint64_t bytes_per_vertex = sizeof(State) + 2 * sizeof(double);

  template <class Counts>
  bool add_source(Vertex source) {
    std::size_t reached = 1;
    bool counts_fit = true;
    queue[0] = static_cast<std::uint32_t>(source);
    states[queue[0]] = {Counts::one, 1};
    for (std::size_t next = 0; next < reached; ++next) {
      const auto [paths, level] = states[queue[next]];
      counts_fit &= paths <= Counts::most;
      for (const std::uint32_t target : csr->neighbours(queue[next])) {
        State& state = states[target];
        if (state.level == level + 1) state.paths_or_share = Counts()(state.paths_or_share, paths);
        if (state.level != 0) continue;
        state = {paths, level + 1};
        queue[reached++] = target;
      }
    }
    for (std::size_t next = counts_fit ? reached - 1 : 0; next > 0; --next) {
      auto& [paths, level] = states[queue[next]];
      double shares = Counts::template identity<double>();
      for (const std::uint32_t target : csr->neighbours(queue[next])) {
        if (states[target].level > level) shares = Counts()(shares, states[target].paths_or_share);
      }
      const double dependency = Counts::product(paths, shares);
      totals[queue[next]] += dependency;
      paths = Counts::ratio(1 + dependency, paths);
    }
    for (const std::uint32_t vertex : std::span(queue, reached)) {
      states[vertex].level = 0;
    }
    return counts_fit;
  }

  const Csr* csr;
  State* states;
  double* totals;
  std::uint32_t* queue;
};

/// All vertices if `listed` is null.
struct Sources {
  VertexList listed;
  std::uint64_t count = 0;

  template <class Search>
  void add(Graph& graph, Search& search, Range some) const {
    bool counts_fit = true;
    for (const std::uint64_t at : some) {
      const Vertex source = listed ? (*listed)[at] : Vertex(at);
      counts_fit = counts_fit && search.template add_source<PlainCounts>(source);
      if (!counts_fit) search.template add_source<LogarithmicCounts>(source);
      graph.advance_progress();
    }
  }
};

/// Returns false, having done nothing, if it would be slower or lacks the memory.
bool search_on_each_thread(Graph& graph, const Sources& sources, VertexArray<double>& totals) {
  const std::uint64_t vertices = graph.vertices();
  const unsigned threads = graph.team().size();
  if (sources.count < 2 * threads || !is_small_or_thin(graph)) return false;
  const auto csr =
      csr_in_memory(graph, Direction::out, threads * vertices * SerialSearch::bytes_per_vertex);
  if (!csr) return false;
  std::vector<SerialSearch> searches;
  for (auto* next = static_cast<double*>(csr->work_memory.get()); searches.size() < threads;
       next += 4 * vertices) {
    searches.push_back({&*csr, reinterpret_cast<SerialSearch::State*>(next), next + 2 * vertices,
                        reinterpret_cast<std::uint32_t*>(next + 3 * vertices)});
  }
  parallel_for(graph.team(), sources.count,
               [&](Chunk some) { sources.add(graph, searches[some.worker], some); },
               {.schedule = Schedule::dynamic, .name = "search from each source"});
  vertex_map(graph.all(), [&](Vertex v) {
    for (const SerialSearch& search : searches) {
      totals[v] += search.totals[static_cast<std::uint64_t>(v)];
    }
  });
  return true;
}

/// Floyd's sampling, of places among the ids.
VertexList draw_sources(const Graph& graph, std::uint64_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<bool> is_drawn(graph.vertices());
  for (std::uint64_t end = graph.vertices() - count + 1; end <= graph.vertices(); ++end) {
    const std::uint64_t place = random() % end;
    is_drawn[is_drawn[place] ? end - 1 : place] = true;
  }
  return list_vertices(graph, is_drawn);
}

AlgorithmResult find_betweenness(Graph& graph, const Arguments& arguments) {
  const std::uint64_t samples = arguments.number("samples").value_or(graph.vertices());
  const bool is_sampled = samples < graph.vertices();
  Sources sources;
  if (is_sampled)
    sources.listed = draw_sources(graph, samples, arguments.number("seed").value_or(1));
  if (arguments.has_sources()) sources.listed = arguments.sources(graph);
  sources.count = sources.listed ? sources.listed->size() : graph.vertices();

  VertexArray<double> totals(graph);
  graph.start_own_progress("betweenness, source", sources.count);
  if (!search_on_each_thread(graph, sources, totals)) {
    SharedSearch search(graph, totals);
    sources.add(graph, search, sources.count);
  }

  // Of the others, a vertex has had `samples` as sources, or one less if it was drawn itself.
  const auto drawn = static_cast<double>(samples);
  const double scale = (is_sampled ? static_cast<double>(graph.vertices() - 1) / drawn : 1) /
                       (graph.is_directed() ? 1 : 2);
  vertex_map(graph.all(), [&](Vertex v) { totals[v] *= scale; });
  if (is_sampled && samples > 1)
    vertex_map(Frontier(graph, *sources.listed),
               [&](Vertex v) { totals[v] *= drawn / (drawn - 1); });
  return {std::move(totals), {{"sources", sources.count}}};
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
