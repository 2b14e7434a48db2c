// Prints what the driver returns.
#pragma once

#include <functional>
#include <string>

#include "driver/job/workload_jobs.hpp"

namespace oarlock::cli {

/// A dry run's plan, or a detached job's id.
void print_job(const driver::JobResult& result, const driver::JobOptions& options);

/// The same, or the report: as JSON, or as `describe` words it. Throws the failure of a detached
/// job that has already ended.
void print_workload(const driver::WorkloadResult& result, const driver::JobOptions& options,
                    const std::function<std::string(const Json& report)>& describe);

}  // namespace oarlock::cli
