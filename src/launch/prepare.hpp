// Checks a job on the submitting host, and works out all that it needs.
#pragma once

#include <string>
#include <vector>

#include "launch/job.hpp"

namespace oarlock::launch {

/// Throws InputError for a job that cannot run. Returns advice for the user.
std::vector<std::string> prepare(Job& job, const machine::System& system);

/// The plan and the exact commands of a prepared job, as text.
std::string describe_plan(const Job& job, const machine::System& system);

}  // namespace oarlock::launch
