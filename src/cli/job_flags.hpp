// The flags that mean the same on every command.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "machine/share.hpp"

namespace oarlock::cli {

struct JobFlags {
  std::optional<std::uint64_t> ranks;
  std::optional<std::uint64_t> threads;
  std::optional<std::uint64_t> memory_bytes;
  bool json = false;
  bool quiet = false;
  /// Set in the ranks that run_on_ranks() starts: where rank 0 leaves its report.
  std::optional<std::string> report_to;

  /// What each of `ranks_on_host` ranks gets.
  machine::Share share(unsigned ranks_on_host) const;

  /// What this process gets for work that it does before the ranks start.
  machine::Share whole_share() const;
};

/// --threads, --memory, --json and --quiet.
void add_process_flags(Command command, JobFlags& flags);

/// Those, and -n, --on and --device.
void add_job_flags(Command command, JobFlags& flags);

}  // namespace oarlock::cli
