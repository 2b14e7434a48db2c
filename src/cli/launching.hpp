// Submits the job that a command's flags describe, and tells how it went.
#pragma once

#include "cli/job_flags.hpp"

namespace oarlock::cli {

/// To the file of --record, if there is one.
void write_record(const launch::Record& record, const JobFlags& flags, bool force);

/// Runs the job, or with --dry-run prints its plan. Throws ExitWith unless it succeeds or goes on.
void launch_job(launch::Job job, const JobFlags& flags, bool leaves_record = true);

}  // namespace oarlock::cli
