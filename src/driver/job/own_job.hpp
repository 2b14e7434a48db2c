// Turns a workload's command into a job that runs this program.
#pragma once

#include <string>
#include <vector>

#include "driver/job/launching.hpp"

namespace oarlock::driver {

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
  /// The one output is a folder. In a job's own folder, the command writes its parts with
  /// `--parts`.
  bool writes_parts = false;
  bool force = false;
  /// The one output is a dataset, which follows the inputs. In a job's own folder, the command is
  /// told its real name with `--pieces-of`.
  bool writes_dataset = false;
  /// Each rank reads only some of the inputs, and all of it through File.
  bool reads_lazily = false;
};

/// Its command is this program, still without arguments.
launch::Job own_job(const JobOptions& options);

/// Adds arguments in which braces mean nothing.
void add_literal(launch::Job& job, const std::vector<std::string>& words);

/// As check_job_exit(), but a workload's exit code says only whose fault it was.
void check_workload_exit(const launch::Record& record);

/// Whether the options or the files need more than ranks on this host.
bool must_be_submitted(const JobOptions& options, const WorkloadCall& call);

/// Its rank 0 prints the report. A failure is thrown, unless the job is detached: the caller then
/// needs the id in any case, and checks the record itself.
JobResult submit_workload(const JobOptions& options, WorkloadCall call);

}  // namespace oarlock::driver
