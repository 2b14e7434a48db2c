// What PageRank's kernels agree on, on the CPU and on a GPU.
#pragma once

#include <cstdint>

namespace oarlock {

inline constexpr double pagerank_damping = 0.85;

/// Without a number of iterations, PageRank stops once no rank changes by more than this part of
/// itself. The error shrinks by the damping factor each time, so after `most_pagerank_iterations`
/// only rounding is left.
inline constexpr double pagerank_tolerance = 1e-6;
inline constexpr std::uint64_t most_pagerank_iterations = 250;

/// Totals of rank are whole numbers of this unit, so that the order of adding does not matter.
inline constexpr double rank_unit = 0x1p-62;

}  // namespace oarlock
