// Runs a workload's command again as a job.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "cli/job_flags.hpp"

namespace oarlock::cli {

/// Starts this program on local ranks with `arguments`, which end in a positional one, and with
/// each rank's share. Returns what serve_as_rank() handed back. Damaged data in a rank is thrown
/// here as DamagedData.
Json run_on_ranks(const JobFlags& flags, std::vector<std::string> arguments);

/// In a rank of run_on_ranks(): runs `work`, and hands back its result unless that is null.
void serve_as_rank(const JobFlags& flags, const std::function<Json()>& work);

/// A workload's command line, with its files set apart.
struct WorkloadCall {
  std::vector<std::string> words;
  /// Each is a flag, or nothing for the positional argument, and a location.
  std::vector<std::pair<std::string, std::string>> inputs;
  std::optional<std::string> output;
  bool force = false;
};

/// Whether the whole command, its import included, must run as a job.
bool must_be_submitted(const JobFlags& flags, const WorkloadCall& call);

/// Its rank 0 prints the report.
void submit_workload(const JobFlags& flags, const WorkloadCall& call);

}  // namespace oarlock::cli
