// Imports, describes and queries a user's table.
#pragma once

#include <optional>
#include <string>

#include "driver/job/workload_jobs.hpp"
#include "formats/table.hpp"
#include "table/results.hpp"

namespace oarlock::driver {

struct TableInput {
  formats::Inputs inputs;
  formats::TableOptions read;
  JobOptions job;
};

struct QueryRequest : TableInput {
  std::optional<std::string> where;
  std::optional<std::string> group_by;
  /// Must be set.
  std::optional<std::string> select;
  std::optional<std::uint64_t> limit;
  std::optional<std::string> scratch;
  table::ResultFile result;
};

/// Returns the new dataset's description. With `force`, the folder need not be a dataset.
Json import_table(const TableInput& input, const std::string& dataset, bool force);

/// An input that is not a dataset is imported into the cache folder first.
Json describe_table(const TableInput& input);

/// The report has the keys that docs/tables.md lists.
WorkloadResult run_query(const QueryRequest& request);

}  // namespace oarlock::driver
