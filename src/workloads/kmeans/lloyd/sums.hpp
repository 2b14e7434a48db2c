// Adds up points by their labels with vector instructions.
#pragma once

#include "kmeans/search/nearest.hpp"

namespace oarlock::kmeans {

/// Where add_differences() adds: a row of sums and a count for each centre.
struct Totals {
  double* sums;
  double* counts;
};

/// Adds each row's difference from its centre, which keeps its digits far from the origin, and
/// returns the sum of the distances. It works in `links`, which has a place for each centre and
/// row. With `prefetches` it asks for the rows that follow, which it could not read quickly in the
/// order of their labels if no search has touched them.
double add_differences(const Matrix& centres, const PointRows& rows, const Label* labels,
                       std::span<std::uint32_t> links, Totals totals, bool prefetches = false);

/// The same for some `columns` alone, and without the counts. It goes row by row, which suits rows
/// that seldom share a centre.
double add_panel(const Matrix& centres, const PointRows& rows, const Label* labels, Range columns,
                 double* sums);

}  // namespace oarlock::kmeans
