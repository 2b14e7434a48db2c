// Runs k-means on a user's points.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/job/workload_jobs.hpp"
#include "formats/table.hpp"
#include "kmeans/results.hpp"

namespace oarlock::driver {

struct KmeansRequest {
  formats::Inputs inputs;
  /// A file of starting centres.
  std::optional<std::string> init;
  /// By default, the rows of `init`.
  std::optional<std::uint64_t> clusters;
  std::optional<kmeans::Metric> metric;
  /// Its `clusters`, `distances` and `gpu` are ignored: they follow from the other fields.
  kmeans::Options options;
  kmeans::Outputs outputs;
  formats::TableOptions table;
  JobOptions job;
  /// Python gives those of data frames: of the points, and of `init`.
  std::vector<std::string> column_names;
  std::vector<std::string> init_names;
};

/// The report has the keys that docs/kmeans.md lists.
WorkloadResult run_kmeans(const KmeansRequest& request);

}  // namespace oarlock::driver
