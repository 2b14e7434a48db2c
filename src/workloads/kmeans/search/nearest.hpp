// Finds each point's nearest centre with vector instructions.
//
// A distance is the sum of squared differences in double, and a tie goes to the lowest centre. The
// search first scores every centre in float, as |c|^2 / 2 - x.c about an origin among the centres.
// That form cancels, so it only rules out the centres whose score exceeds the best by more than
// rounding can explain. If several remain, their distances decide.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kmeans/matrix.hpp"
#include "oarlock/range.hpp"

namespace oarlock::kmeans {

using Label = std::uint32_t;

/// The search adds up labels in float.
inline constexpr std::size_t most_clusters = std::size_t{1} << 22;

/// Some of a matrix's centres, laid out for scoring. The matrix must outlive it, and those of its
/// rows must not change.
struct ScoreTable {
  /// Centres are scored in groups of this many.
  static constexpr std::size_t group = 4;
  /// A squared length beyond this could overflow a score.
  static constexpr float largest_square = 1e36F;

  /// It serves points of one type: double if `for_doubles`, and otherwise float.
  ScoreTable(const Matrix& all, Range chosen, bool for_doubles);

  const Matrix& centres;
  std::size_t first;
  std::size_t count;
  /// Exactly a value of the points' type, so that moving a float rounds it only once.
  std::vector<double> origin;
  std::vector<float> narrow_origin;
  /// By group, then column, then centre, relative to the origin.
  std::vector<float> coordinates;
  /// Infinite for the padding of the last group, and for a centre beyond largest_square.
  std::vector<float> half_squares;
  /// `count` plus the centre's place in this table.
  std::vector<float> votes;
};

/// The floats that find_nearest() or screen_tile() works in.
std::size_t scratch_floats(std::size_t centres, std::size_t columns);

/// Gives each row's nearest centre among the table's, by its number in the whole matrix. A row that
/// is not finite gets any of them.
void find_nearest(const ScoreTable& table, const PointRows& rows, std::span<float> scratch,
                  Label* labels);

/// Gives each row's distance from its centre; without `labels`, from the first.
void measure_distances(const double* centres, const PointRows& rows, const Label* labels,
                       double* distances);

/// The instruction sets that the kernels were compiled for and this processor has, as Highway
/// numbers them, the best first.
std::vector<std::int64_t> usable_targets();

}  // namespace oarlock::kmeans
