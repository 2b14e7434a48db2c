// Groups and aggregates the rows that meet a query's condition, however many groups there are.
#pragma once

#include "table/scan.hpp"

namespace oarlock::table {

/// Collective. Returns the number of rows, on rank 0.
std::uint64_t group_rows(Scan& scan, const store::ChosenGpu& gpu, RowSink& sink);

}  // namespace oarlock::table
