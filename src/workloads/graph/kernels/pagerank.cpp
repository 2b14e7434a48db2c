// PageRank by power iteration, pulling along in-arcs.
//
// Between iterations, every rank holds each vertex's share: its rank over its out-degree, or over
// its out-weight. A dangling vertex has no out-arc to read its share, so that holds its whole rank,
// which is spread over all vertices. Sums are formed in double and rounded once, so the answer
// hardly depends on how the arcs were split into blocks.
#include "graph/kernels/pagerank.hpp"

#include <cmath>
#include <type_traits>

#include "graph/engine/adjacency.hpp"
#include "ranks/exchange.hpp"

namespace oarlock::graph {
namespace {

constexpr std::uint64_t vertex_grain = 1 << 14;

/// The sum so far of a vertex whose arcs go on in the worker's next block.
struct alignas(64) Carry {
  double sum = 0;
};

/// Stores in `sums` the total of `term(arc)` over each vertex's arcs, for consecutive vertices.
///
/// Most lists are short, and a loop per vertex would mispredict its end each time and drain the
/// loads in flight. So a tile of arcs is summed straight through, and each vertex takes a
/// difference of running totals. The terms are parts of a total rank of 1, which bounds the error
/// of a difference by about 1e-16 an arc.
template <class V, class Real, class Term>
void sum_arcs(const ArcBlock<V>& block, Carry& carry, Real* sums, const Term& term) {
  constexpr std::size_t tile = 2048;
  std::array<double, tile + 1> totals;
  totals[0] = 0;
  V vertex = block.vertices.front();
  const V last_vertex = block.vertices.back();
  const std::size_t last_arc = block.end_of(last_vertex);
  const Slice<std::uint64_t> offsets = block.offsets;

  for (std::size_t first = block.begin_of(vertex); first < last_arc; first += tile) {
    const std::size_t length = std::min(tile, last_arc - first);
    double total = 0;
#pragma GCC unroll 4
    for (std::size_t at = 0; at < length; ++at) {
      totals[at + 1] = total += term(first + at);
    }
    const std::uint64_t tile_start = block.first_arc + first;
    double before = -carry.sum;
    for (; vertex <= last_vertex && offsets[vertex + 1] - tile_start <= length; ++vertex) {
      const double after = totals[offsets[vertex + 1] - tile_start];
      sums[vertex - offsets.first] = static_cast<Real>(after - before);
      before = after;
    }
    carry.sum = total - before;
  }
}

/// `W` is the type of the weights, or void to ignore them.
template <class V, class W>
class PowerIteration {
  static constexpr bool weighted = !std::is_void_v<W>;
  static constexpr Weights weights = weighted ? Weights::wanted : Weights::ignored;
  using Real = std::conditional_t<weighted, double, float>;

 public:
  explicit PowerIteration(Job& job)
      : job_(job),
        vertices_(job.graph.info().vertices),
        part_(balance_arcs(job, Direction::in)),
        shares_(vertices_),
        sums_(part_.size()),
        out_weights_(part_.size()) {}

  PageRanks<Real> run(std::optional<std::uint64_t> iterations) && {
    if (vertices_ == 0) return {};
    if (job_.graph.info().directed) {
      EdgeMemory memory(job_, Pattern::every_arc);
      Adjacency<V> out(memory, Direction::out, weights, part_);
      weigh_vertices(out);
    }
    EdgeMemory memory(job_, Pattern::every_arc);
    Adjacency<V> in(memory, Direction::in, weights, part_);
    if (!job_.graph.info().directed) weigh_vertices(in);

    Progress progress(job_.console, "pagerank, iteration", iterations.value_or(0));
    Update last = update(1 / static_cast<double>(vertices_));
    std::uint64_t done = 0;
    while (done < iterations.value_or(most_pagerank_iterations)) {
      ranks::all_gather(job_.world, shares_.span(), part_.bounds);
      gather_shares(in);
      last = update((1 - pagerank_damping + pagerank_damping * last.dangling_rank) /
                    static_cast<double>(vertices_));
      ++done;
      progress.advance();
      if (!iterations && last.unsettled == 0) break;
    }

    job_.workers.for_chunks(part_.size(), vertex_grain, [&](unsigned, auto begin, auto end) {
      for (std::uint64_t at = begin; at < end; ++at) {
        shares_[part_.first + at] *= out_weights_[at] > 0 ? out_weights_[at] : 1;
      }
    });
    ranks::all_gather(job_.world, shares_.span(), part_.bounds);
    return {std::move(shares_), done};
  }

 private:
  struct Update {
    double dangling_rank = 0;
    /// Vertices whose rank changed by more than the tolerance.
    double unsettled = 0;
  };

  void weigh_vertices(Adjacency<V>& out) {
    if constexpr (weighted) {
      out.visit_all([&](unsigned, const ArcBlock<V>& block) {
        for (const V vertex : block.vertices) {
          double& total = out_weights_[vertex - part_.first];
          for (std::size_t arc = block.begin_of(vertex); arc < block.end_of(vertex); ++arc) {
            total += block.template weights_as<W>()[arc];
          }
        }
      });
    }
    job_.workers.for_chunks(part_.size(), vertex_grain, [&](unsigned, auto begin, auto end) {
      for (std::uint64_t at = begin; at < end; ++at) {
        Real& total = out_weights_[at];
        if constexpr (!weighted) {
          total = static_cast<Real>(out.degree(static_cast<V>(part_.first + at)));
        } else if (total != 0 && (total < 1e-280 || total > 1e280)) {
          throw_input_error("the weights of a vertex add up to {}; scale them nearer to 1", total);
        }
      }
    });
  }

  void gather_shares(Adjacency<V>& in) {
    std::vector<Carry> carries(job_.workers.count());
    in.visit_all([&](unsigned worker, const ArcBlock<V>& block) {
      const Real* const shares = shares_.data();
      const V* const sources = block.targets;
      sum_arcs(block, carries[worker], sums_.data(), [&](std::size_t arc) -> double {
        if constexpr (weighted) {
          return shares[sources[arc]] * block.template weights_as<W>()[arc];
        } else {
          return shares[sources[arc]];
        }
      });
    });
  }

  /// Sets the shares of this rank's vertices from the rank `base + damping * sum`.
  Update update(double base) {
    // A slot per chunk keeps the total independent of which worker took which.
    std::vector<Update> chunks(divide_up(part_.size(), vertex_grain));
    job_.workers.for_chunks(part_.size(), vertex_grain, [&](unsigned, auto begin, auto end) {
      chunks[begin / vertex_grain] =
          update_run(static_cast<Real>(base), end - begin, &sums_[begin], &out_weights_[begin],
                     &shares_[part_.first + begin]);
    });
    std::array<double, 2> totals{};
    for (const Update& chunk : chunks) {
      totals[0] += chunk.dangling_rank;
      totals[1] += chunk.unsettled;
    }
    job_.world.all_reduce(totals, ranks::Reduction::sum);
    return {totals[0], totals[1]};
  }

  static Update update_run(Real base, std::size_t count, const Real* sums, const Real* out_weights,
                           Real* shares) {
    double dangling_rank = 0;
    std::uint32_t unsettled = 0;
#pragma omp simd reduction(+ : dangling_rank, unsettled)
    for (std::size_t at = 0; at < count; ++at) {
      const Real dangling = out_weights[at] == 0 ? 1 : 0;
      const Real rank = base + static_cast<Real>(pagerank_damping) * sums[at];
      const Real share = rank / (out_weights[at] + dangling);
      unsettled +=
          std::abs(share - shares[at]) > static_cast<Real>(pagerank_tolerance) * share ? 1 : 0;
      dangling_rank += dangling * rank;
      shares[at] = share;
    }
    return {dangling_rank, static_cast<double>(unsettled)};
  }

  Job& job_;
  std::uint64_t vertices_;
  Partition part_;
  Buffer<Real> shares_;
  /// These two are for this rank's vertices alone.
  Buffer<Real> sums_;
  Buffer<Real> out_weights_;
};

}  // namespace

template <class V>
PageRanks<float> page_ranks(Job& job, std::optional<std::uint64_t> iterations) {
  return PowerIteration<V, void>(job).run(iterations);
}

template <class V>
PageRanks<double> weighted_page_ranks(Job& job, std::optional<std::uint64_t> iterations) {
  if (job.graph.weight_bytes() == sizeof(float))
    return PowerIteration<V, float>(job).run(iterations);
  return PowerIteration<V, double>(job).run(iterations);
}

template PageRanks<float> page_ranks<std::uint32_t>(Job&, std::optional<std::uint64_t>);
template PageRanks<float> page_ranks<std::uint64_t>(Job&, std::optional<std::uint64_t>);
template PageRanks<double> weighted_page_ranks<std::uint32_t>(Job&, std::optional<std::uint64_t>);
template PageRanks<double> weighted_page_ranks<std::uint64_t>(Job&, std::optional<std::uint64_t>);

std::uint64_t pagerank_bytes(const Graph& graph, bool weighted) {
  return 3 * graph.info().vertices * (weighted ? sizeof(double) : sizeof(float));
}

}  // namespace oarlock::graph
