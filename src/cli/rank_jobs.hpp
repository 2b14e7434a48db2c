// Runs a workload's command again as several ranks, and carries its report back.
#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "cli/job_flags.hpp"

namespace oarlock::cli {

/// Starts this program on the ranks with `arguments`, which end in a positional one, and with each
/// rank's share. Returns what serve_as_rank() handed back. Damaged data in a rank is thrown
/// here as DamagedData.
Json run_on_ranks(const JobFlags& flags, std::vector<std::string> arguments);

/// In a rank of run_on_ranks(): runs `work`, and hands back its result unless that is null.
void serve_as_rank(const JobFlags& flags, const std::function<Json()>& work);

}  // namespace oarlock::cli
