// PageRank by power iteration, as LDBC Graphalytics defines it.
//
// Between iterations each vertex holds its share: its rank over its out-degree, or over its
// out-weight. A dangling vertex has no edge to read its share, so that holds its whole rank, which
// is spread over all vertices.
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

/// `weight_of` gives a vertex's total of out-weights.
template <class Real, class Cross, class WeightOf>
AlgorithmResult iterate_ranks(Graph& graph, const Edges<Cross>& edges, WeightOf weight_of,
                              std::optional<std::uint64_t> iterations) {
  const auto vertices = static_cast<double>(graph.vertices());
  const auto divisor_of = [weight_of](Vertex v) {
    const auto weight = weight_of(v);
    return static_cast<Real>(weight + (weight == 0 ? 1 : 0));
  };
  const Frontier dangling =
      vertex_filter(graph.all(), [weight_of](Vertex v) { return weight_of(v) == 0; });
  VertexArray<Real> shares(graph);
  VertexArray<Real> next(graph);
  vertex_map(graph.all(), [&, divisor_of, rank = static_cast<Real>(1 / vertices)](Vertex v) {
    shares[v] = rank / divisor_of(v);
  });

  graph.start_progress("pagerank, iteration", iterations.value_or(0));
  std::uint64_t done = 0;
  while (vertices > 0 && done < iterations.value_or(most_pagerank_iterations)) {
    const auto units = [&](Vertex v) { return static_cast<std::int64_t>(shares[v] / rank_unit); };
    const double spread = static_cast<double>(vertex_reduce(dangling, units)) * rank_unit;
    const auto base =
        static_cast<Real>((1 - pagerank_damping + pagerank_damping * spread) / vertices);
    const std::uint64_t unsettled =
        gather(shares, Sum(), edges, [&, base, divisor_of](Vertex v, Real sum) {
          const Real share = (base + static_cast<Real>(pagerank_damping) * sum) / divisor_of(v);
          next[v] = share;
          return std::abs(share - shares[v]) > static_cast<Real>(pagerank_tolerance) * share;
        });
    std::swap(shares, next);
    ++done;
    if (!iterations && unsettled == 0) break;
  }
  vertex_map(graph.all(), [&, divisor_of](Vertex v) { shares[v] *= divisor_of(v); });
  return {std::move(shares), {{"iterations", done}}};
}

/// Weights may be of any size, so their shares need the range of double.
AlgorithmResult rank_vertices(Graph& graph, const Arguments& arguments) {
  const auto iterations = arguments.number("iterations");
  if (!arguments.contains("weighted")) {
    return Degrees(graph, Direction::out).with_look_up([&](auto degree_of) {
      return iterate_ranks<float>(graph, along(Direction::out), degree_of, iterations);
    });
  }
  const auto weights = weighted_degrees<double>(graph, Direction::out, Weights::strengths);
  const auto divisor_of = [&](Vertex v) { return weights[v] == 0 ? 1 : weights[v]; };
  if (graph.vertices() > 0) {
    check_out_weight(vertex_reduce(graph.all(), divisor_of, Min()));
    check_out_weight(vertex_reduce(graph.all(), divisor_of, Max()));
  }
  return iterate_ranks<double>(
      graph, along(Direction::out, Weights::strengths, std::multiplies()),
      [&](Vertex v) { return weights[v]; }, iterations);
}

Footprint pagerank_footprint(const Arguments& arguments, bool) {
  const bool weighted = arguments.contains("weighted");
  return {.value_bytes = weighted ? 24U : 8U,
          .frontiers = 1,
          .degrees = weighted ? 0U : 1U,
          .reads = Footprint::Reads::in_edges,
          .weights = weighted ? Weights::strengths : Weights::ignored};
}

}  // namespace

Algorithm describe_pagerank() {
  return {
      .name = "pagerank",
      .summary = "Rank the vertices by PageRank",
      .example = "links.tsv.gz --memory 1G --output ranks.tsv",
      .options = {{"iterations", AlgorithmOption::Kind::count,
                   "Iterate N times (default: until no rank changes by 1e-6 of itself)", 1'000'000},
                  {"weighted", AlgorithmOption::Kind::flag, "Share rank by the edges' weights"}},
      .value_name = "pagerank",
      .shows_top = true,
      .footprint = pagerank_footprint,
      .compute = rank_vertices};
}

}  // namespace graph
}  // namespace oarlock
