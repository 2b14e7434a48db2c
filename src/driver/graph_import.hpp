// `graph import`: here, on local ranks, or as a job.
#pragma once

#include <optional>
#include <string>

#include "driver/graph_input.hpp"
#include "driver/job/workload_jobs.hpp"

namespace oarlock::driver {

struct ImportRequest : GraphInput {
  std::string dataset;
  /// Set in a job whose launcher will join what the ranks leave in `dataset`, and move it here.
  std::optional<std::string> pieces_of;
};

/// The report has the keys that docs/import.md lists.
WorkloadResult import_graph(const ImportRequest& request);

}  // namespace oarlock::driver
