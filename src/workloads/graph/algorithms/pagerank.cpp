// PageRank as LDBC Graphalytics defines it, or with jumps to given sources alone.
//
// In the power iteration each vertex holds its share: its rank over its out-degree, or over its
// out-weight. A dangling vertex has no edge to read its share, so that holds its whole rank, which
// jumps.
//
// Given sources and a tolerance, rank is instead pushed outwards from them (Berkhin, 2006;
// Andersen, Chung and Lang, 2006), and only the vertices that get enough of it are read.
#include "oarlock/graph/pagerank.hpp"

#include <oarlock/graph.hpp>

#include <cmath>
#include <functional>
#include <sstream>

namespace oarlock {

void check_out_weight(double total) {
  if (total == 0 || (total >= 1e-280 && total <= 1e280)) return;
  std::ostringstream text;
  text << "the weights of a vertex add up to " << total << "; scale them nearer to 1";
  throw InputError(text.str());
}

namespace graph {
namespace {

struct Walk {
  double damping;
  double tolerance;
  std::optional<std::uint64_t> iterations;
  /// Null for all vertices.
  VertexList sources;

  /// After these, only rounding is left.
  std::uint64_t most_iterations() const {
    const double enough =
        most_pagerank_iterations * (std::log(pagerank_damping) / std::log(damping));
    return iterations.value_or(
        std::max(static_cast<std::uint64_t>(std::min(enough, 0x1p63)), std::uint64_t{1}));
  }
  /// A float holds seven digits, and the iteration magnifies its rounding by 1 / (1 - damping).
  bool needs_doubles() const { return tolerance < pagerank_tolerance || damping > 0.9; }
};

Walk walk_of(const Arguments& arguments) {
  return {arguments.real("damping").value_or(pagerank_damping),
          arguments.real("tolerance").value_or(pagerank_tolerance), arguments.number("iterations")};
}

bool pushes(const Arguments& arguments) {
  return arguments.contains("tolerance") && arguments.has_sources();
}

void check_out_weights(const Frontier& vertices, const VertexArray<double>& totals) {
  if (vertices.empty()) return;
  const auto divisor_of = [&](Vertex v) { return totals[v] == 0 ? 1 : totals[v]; };
  check_out_weight(vertex_reduce(vertices, divisor_of, Min()));
  check_out_weight(vertex_reduce(vertices, divisor_of, Max()));
}

/// `weight_of` gives a vertex's total of out-weights.
template <class Real, class Cross, class WeightOf>
AlgorithmResult iterate_ranks(Graph& graph, const Edges<Cross>& edges, WeightOf weight_of,
                              const Walk& walk) {
  const auto divisor_of = [weight_of](Vertex v) {
    const auto weight = weight_of(v);
    return static_cast<Real>(weight + (weight == 0 ? 1 : 0));
  };
  const Frontier dangling =
      vertex_filter(graph.all(), [weight_of](Vertex v) { return weight_of(v) == 0; });
  const Frontier starts = walk.sources ? Frontier(graph, *walk.sources) : graph.all();
  const auto start_count = static_cast<double>(starts.size());
  VertexArray<Real> shares(graph);
  VertexArray<Real> next(graph);
  vertex_map(starts, [&, divisor_of, rank = static_cast<Real>(1 / start_count)](Vertex v) {
    shares[v] = rank / divisor_of(v);
  });

  const auto damping = static_cast<Real>(walk.damping);
  const auto is_unsettled = [&, tolerance = static_cast<Real>(walk.tolerance)](Vertex v,
                                                                               Real share) {
    return std::abs(share - shares[v]) > tolerance * share;
  };
  const auto step = [&](Real jumped) {
    if (!walk.sources) {
      return gather(shares, Sum(), edges,
                    [&, jumped, damping, divisor_of, is_unsettled](Vertex v, Real sum) {
                      return is_unsettled(v, next[v] = (jumped + damping * sum) / divisor_of(v));
                    });
    }
    // Far from the sources, shares would become denormal, which is slow.
    constexpr Real least = std::numeric_limits<Real>::min() / std::numeric_limits<Real>::epsilon();
    const std::uint64_t unsettled =
        gather(shares, Sum(), edges, [&, damping, divisor_of, is_unsettled](Vertex v, Real sum) {
          const Real share = damping * sum / divisor_of(v);
          return is_unsettled(v, next[v] = share < least ? 0 : share);
        });
    const std::uint64_t miscounted =
        vertex_reduce(starts, [&](Vertex v) { return is_unsettled(v, next[v]); });
    vertex_map(starts, [&](Vertex v) { next[v] += jumped / divisor_of(v); });
    return unsettled - miscounted +
           vertex_reduce(starts, [&](Vertex v) { return is_unsettled(v, next[v]); });
  };

  graph.start_progress("pagerank, iteration", walk.iterations.value_or(0));
  std::uint64_t done = 0;
  while (!starts.empty() && done < walk.most_iterations()) {
    const auto units = [&](Vertex v) { return static_cast<std::int64_t>(shares[v] / rank_unit); };
    const double spread = static_cast<double>(vertex_reduce(dangling, units)) * rank_unit;
    const std::uint64_t unsettled =
        step(static_cast<Real>((1 - walk.damping + walk.damping * spread) / start_count));
    std::swap(shares, next);
    ++done;
    if (!walk.iterations && unsettled == 0) break;
  }
  vertex_map(graph.all(), [&, divisor_of](Vertex v) { shares[v] *= divisor_of(v); });
  return {std::move(shares), {{"iterations", done}}};
}

/// A vertex with more edges waits for so much more rank. The edges that are read are then bounded
/// by the tolerance alone, whatever the graph, and most vertices lose no accuracy by it.
constexpr double edges_per_tolerance = 16;

/// Every amount is rounded down to a multiple of 2^-52. Sums are then exact in any order, so the
/// same vertices pass the tolerance on any threads and ranks.
AlgorithmResult push_ranks(Graph& graph, Weights weights, const Walk& walk) {
  const auto round_down = [](double amount) {
    return static_cast<double>(static_cast<std::int64_t>(amount * 0x1p52)) * 0x1p-52;
  };
  const auto edges = along(Direction::out, weights, [round_down](double share, double weight) {
    return round_down(share * weight);
  });
  const auto local = graph.read_sparingly();
  VertexArray<double> ranks(graph);
  VertexArray<double> waiting(graph);
  VertexArray<double> shares(graph);
  const Frontier sources(graph, *walk.sources);
  const auto is_due = [&](Vertex v) { return waiting[v] > walk.tolerance; };
  graph.start_progress("pagerank, step");
  std::uint64_t steps = 0;
  for (double jumping = 1; jumping > walk.tolerance;) {
    const double each = round_down(std::exchange(jumping, 0) / static_cast<double>(sources.size()));
    vertex_map(sources, [&](Vertex v) { waiting[v] += each; });
    for (Frontier due(graph, *walk.sources); !due.empty(); ++steps) {
      degree_map(due, Direction::out, weights, [&](Vertex v, double total) { shares[v] = total; });
      check_out_weights(due, shares);
      jumping += vertex_reduce(due, [&](Vertex v) {
        const double amount = std::exchange(waiting[v], 0);
        ranks[v] += (1 - walk.damping) * amount;
        if (shares[v] == 0) return round_down(walk.damping * amount);
        shares[v] = walk.damping * amount / shares[v];
        return 0.0;
      });
      due = vertex_filter(edge_map(due, shares, waiting, Sum(), edges), is_due);
      due = degree_filter(due, Direction::out, weights, [&](Vertex v) {
        return waiting[v] / walk.tolerance * edges_per_tolerance;
      });
    }
  }
  const double placed = vertex_reduce(graph.all(), [&](Vertex v) {
    return round_down(ranks[v] += (1 - walk.damping) * waiting[v]);
  });
  return {std::move(ranks), {{"iterations", steps}, {"error", std::max(1 - placed, 0.0)}}};
}

/// Weights may be of any size, so their shares need the range of double.
AlgorithmResult rank_vertices(Graph& graph, const Arguments& arguments) {
  Walk walk = walk_of(arguments);
  if (arguments.has_sources()) walk.sources = arguments.sources(graph);
  const bool weighted = arguments.contains("weighted");
  if (pushes(arguments))
    return push_ranks(graph, weighted ? Weights::strengths : Weights::ignored, walk);
  if (!weighted) {
    return Degrees(graph, Direction::out).with_look_up([&](auto degree_of) {
      return walk.needs_doubles()
                 ? iterate_ranks<double>(graph, along(Direction::out), degree_of, walk)
                 : iterate_ranks<float>(graph, along(Direction::out), degree_of, walk);
    });
  }
  const auto weights = weighted_degrees<double>(graph, Direction::out, Weights::strengths);
  check_out_weights(graph.all(), weights);
  return iterate_ranks<double>(
      graph, along(Direction::out, Weights::strengths, std::multiplies()),
      [&](Vertex v) { return weights[v]; }, walk);
}

Footprint pagerank_footprint(const Arguments& arguments, bool) {
  const bool weighted = arguments.contains("weighted");
  const Weights weights = weighted ? Weights::strengths : Weights::ignored;
  if (pushes(arguments)) return {.value_bytes = 24, .frontiers = 4, .weights = weights};
  return {.value_bytes = weighted                             ? 24U
                         : walk_of(arguments).needs_doubles() ? 16U
                                                              : 8U,
          .frontiers = arguments.has_sources() ? 2U : 1U,
          .degrees = weighted ? 0U : 1U,
          .reads = Footprint::Reads::in_edges,
          .weights = weights};
}

}  // namespace

Algorithm describe_pagerank() {
  using Kind = AlgorithmOption::Kind;
  return {
      .name = "pagerank",
      .summary = "Rank the vertices by PageRank",
      .example = "links.tsv.gz --memory 1G --output ranks.tsv",
      .options = source_options(
          "A vertex to jump to, for a personalised rank (default: all)",
          {{"iterations", Kind::count, "Iterate N times (default: until the tolerance is met)",
            1'000'000},
           {.name = "damping",
            .kind = Kind::real,
            .help = "The chance to follow an edge and not to jump (default: 0.85)",
            .below = 1},
           {.name = "tolerance",
            .kind = Kind::real,
            .help =
                "Stop once no rank changes by this part of itself (default: 1e-6). With sources, "
                "pass on only more rank than this, which reads only their surroundings.",
            .least = 1e-15,
            .below = 1,
            .excludes = {"iterations"}},
           {"weighted", Kind::flag, "Share rank by the edges' weights"}}),
      .value_name = "pagerank",
      .shows_top = true,
      .footprint = pagerank_footprint,
      .compute = rank_vertices};
}

}  // namespace graph
}  // namespace oarlock
