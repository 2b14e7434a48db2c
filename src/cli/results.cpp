// A report goes to standard error if an output has taken standard output.
#include "cli/results.hpp"

#include <fmt/core.h>

namespace oarlock::cli {

void print_job(const driver::JobResult& result, const driver::JobOptions& options) {
  if (result.dry_run) {
    fmt::print("{}", result.dry_run->plan);
    for (const std::string& text : result.dry_run->advice) {
      fmt::print(stderr, "oarlock: {}\n", text);
    }
  } else if (result.record && options.detach) {
    const std::string& id = result.record->id;
    fmt::print("{}\n", options.json ? Json(Json::Object{{"id", id}}).dump() : id);
  }
}

void print_workload(const driver::WorkloadResult& result, const driver::JobOptions& options,
                    const std::function<std::string(const Json& report)>& describe) {
  print_job(result.job, options);
  if (result.job.record) driver::check_workload_exit(*result.job.record);
  if (result.report.is_null()) return;
  const std::string text = options.json ? result.report.dump() + '\n' : describe(result.report);
  if (!result.fills_standard_output) {
    fmt::print("{}", text);
  } else if (!options.quiet || options.json) {
    fmt::print(stderr, "{}", text);
  }
}

}  // namespace oarlock::cli
