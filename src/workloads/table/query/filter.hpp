// Finds the rows of a segment that meet a condition.
#pragma once

#include <deque>

#include "table/query/query.hpp"
#include "table/query/segment.hpp"

namespace oarlock::table {

enum class SegmentMatch { none, some, all };

/// How many rows the minima, maxima and counts of nulls allow. It reads no data.
SegmentMatch judge(const Condition& condition, Segment segment);

/// Marks the columns whose data the verdict `some` leaves to be read.
void mark_undecided(const Condition& condition, Segment segment, std::vector<bool>& columns);

/// The codes of the values in the range of a test without a set. Only for text does it read data.
CodeRange codes_inside(const Condition& test, const PieceView& piece);

/// One thread's scratch space.
class Filter {
 public:
  /// For the verdict `some`, once the undecided columns have been read.
  void select(const Condition& condition, Segment segment, std::vector<std::uint16_t>& rows);

 private:
  /// Leaves a byte of 0 or 1 for each row in the mask of that depth.
  std::span<std::uint8_t> evaluate(const Condition& condition, Segment segment, std::size_t depth);

  std::deque<std::vector<std::uint8_t>> masks_;
};

}  // namespace oarlock::table
