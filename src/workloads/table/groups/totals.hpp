// Aggregates whole batches at a time, for a query that has only one group.
#pragma once

#include "table/groups/states.hpp"
#include "table/query/segment.hpp"

namespace oarlock::table {

inline constexpr std::size_t most_total_rows = 512;

/// Adds up to `most_total_rows`, none of them null, to group 0. The state becomes exactly what it
/// would by adding one row after another.
void add_to_total(const Query& query, std::size_t aggregate, const PieceView& piece, Rows rows,
                  States& states);

}  // namespace oarlock::table
