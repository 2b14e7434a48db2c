// Lists the rows that meet a query's condition, in the order of the table.
#pragma once

#include "table/scan.hpp"

namespace oarlock::table {

/// Collective. Returns the number of rows, on rank 0. While the sink waits, so does the scan.
std::uint64_t list_rows(Scan& scan, RowSink& sink);

}  // namespace oarlock::table
