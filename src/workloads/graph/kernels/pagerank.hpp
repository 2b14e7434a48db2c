// PageRank as LDBC Graphalytics defines it.
#pragma once

#include <cstdint>
#include <optional>

#include "base/buffer.hpp"
#include "graph/engine/job.hpp"

namespace oarlock::graph {

inline constexpr double pagerank_damping = 0.85;

/// Without a number of iterations, PageRank stops once no rank changes by more than this part of
/// itself. The error shrinks by the damping factor each time, so after `most_pagerank_iterations`
/// only rounding is left.
inline constexpr double pagerank_tolerance = 1e-6;
inline constexpr std::uint64_t most_pagerank_iterations = 250;

template <class Real>
struct PageRanks {
  Buffer<Real> ranks;
  std::uint64_t iterations = 0;
};

/// Collective.
template <class V>
PageRanks<float> page_ranks(Job& job, std::optional<std::uint64_t> iterations);

/// Collective. A vertex shares its rank in proportion to the weights, which must not be negative.
/// It needs the range of double, since weights may be of any size.
template <class V>
PageRanks<double> weighted_page_ranks(Job& job, std::optional<std::uint64_t> iterations);

/// The memory of the kernel's own arrays.
std::uint64_t pagerank_bytes(const Graph& graph, bool weighted);

}  // namespace oarlock::graph
