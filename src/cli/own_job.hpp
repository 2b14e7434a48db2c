// Turns a workload's command into a job that runs this program.
#pragma once

#include <string>
#include <vector>

#include "cli/launching.hpp"

namespace oarlock::cli {

/// A workload's command line, with its files set apart.
struct WorkloadCall {
  /// Each is a flag, or nothing for the positional argument, and a location.
  using Files = std::vector<std::pair<std::string, std::string>>;

  /// The job's name, unless the user gives one.
  std::string name;
  std::vector<std::string> words;
  Files inputs;
  /// At most two.
  Files outputs;
  bool force = false;
};

/// Its command is this program, still without arguments.
launch::Job own_job(const JobFlags& flags);

/// Adds arguments in which braces mean nothing.
void add_literal(launch::Job& job, const std::vector<std::string>& words);

/// As launch_job(), but a workload's exit code says only whose fault it was.
void launch_workload(launch::Job job, const JobFlags& flags, Launching launching);

/// Whether the flags or the files need more than ranks on this host.
bool must_be_submitted(const JobFlags& flags, const WorkloadCall& call);

/// Its rank 0 prints the report.
void submit_workload(const JobFlags& flags, WorkloadCall call);

}  // namespace oarlock::cli
