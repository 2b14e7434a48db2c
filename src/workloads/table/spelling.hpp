// Values as a query spells them.
#pragma once

#include <optional>

#include "table/storage/column.hpp"

namespace oarlock::table {

/// Where a constant falls among a column's keys: on `floor`, or between it and the next.
struct Position {
  Int128 floor = 0;
  bool is_exact = true;
};

/// Nothing if `text` is no value of that kind, which is not text.
std::optional<Position> locate(std::string_view text, const StoredColumn& column);

}  // namespace oarlock::table
