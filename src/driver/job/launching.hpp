// Submits the job that the options describe, and returns what became of it.
#pragma once

#include "driver/job/exit_with.hpp"
#include "driver/job/job_options.hpp"
#include "launch/jobs/record.hpp"

namespace oarlock::driver {

/// To the file of --record, if there is one.
void write_record(const launch::Record& record, const JobOptions& options, bool force);

/// Ranks do not inherit the descriptor of a shell's `<(command)`, but can open it through /proc.
/// Throws InputError if this job's cannot. Any other location stays as it is.
std::string path_for_ranks(const std::string& location, const JobOptions& options);

struct Launching {
  bool leaves_record = true;
  /// Whether rank 0 gets this process's standard input.
  bool passes_input = true;
};

struct DryRun {
  /// The plan and the exact commands, as text.
  std::string plan;
  std::vector<std::string> advice;
};

/// At most one of the two is set.
struct JobResult {
  std::optional<DryRun> dry_run;
  /// That of a job which has ended, well or not, or which goes on.
  std::optional<launch::Record> record;
};

/// Runs the job, or with `dry_run` only plans it. The launcher passes on what the ranks print.
JobResult launch_job(launch::Job job, const JobOptions& options, Launching launching = {});

/// Throws ExitWith unless the job has succeeded or goes on.
void check_job_exit(const launch::Record& record);

}  // namespace oarlock::driver
