// Starts a job's ranks on this host.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oarlock::launch {

struct LocalJob {
  /// The program and its arguments, which reach every rank byte for byte.
  std::vector<std::string> command;
  unsigned ranks = 1;
};

/// Throws at once what run_local() would throw for want of an MPI.
void check_local_launch();

/// Runs the ranks, unbound and on shared memory, through the MPI's own launcher, and copies their
/// standard output and error to ours. Their standard input is empty. The first rank to fail stops
/// the job, and its failure is thrown: an InputError for exit code 2, else an Error. However this
/// process ends, the ranks and their temporary files go with it.
void run_local(const LocalJob& job);

/// In a rank of run_local(), hands `message` to the parent, which shows it and stops the job, and
/// returns true. Elsewhere returns false, and the caller should show it.
bool report_rank_failure(std::string_view message, int exit_code) noexcept;

}  // namespace oarlock::launch
