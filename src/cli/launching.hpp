// Submits the job that a command's flags describe, and tells how it went.
#pragma once

#include "cli/job_flags.hpp"

namespace oarlock::cli {

/// To the file of --record, if there is one.
void write_record(const launch::Record& record, const JobFlags& flags, bool force);

/// Ranks do not inherit the descriptor of a shell's `<(command)`, but can open it through /proc.
/// Throws InputError if this job's cannot. Any other location stays as it is.
std::string path_for_ranks(const std::string& location, const JobFlags& flags);

struct Launching {
  bool leaves_record = true;
  /// Whether rank 0 gets this process's standard input.
  bool passes_input = true;
};

/// Runs the job, or with --dry-run prints its plan. Throws ExitWith unless it succeeds or goes on.
void launch_job(launch::Job job, const JobFlags& flags, Launching launching = {});

}  // namespace oarlock::cli
