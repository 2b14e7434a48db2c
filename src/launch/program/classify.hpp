// Tells what kind of program a job runs, and which MPI should launch it.
#pragma once

#include <optional>

#include "launch/job.hpp"

namespace oarlock::launch {

/// Sets the job's `program` and `mpi`. Throws InputError for a program that is missing or would not
/// load, or that was built with another MPI than the one chosen.
void classify(Job& job, const machine::System& system);

/// Differs between two files that have different sizes or times; empty if there is none.
std::string fingerprint_of(const std::filesystem::path& file);

Mpi describe_mpi(const machine::MpiInstallation& installation);

/// This host's launcher for `wanted`: at the same path, or else of the same kind on PATH.
std::optional<std::string> find_launcher(const Mpi& wanted, const machine::System& system);

}  // namespace oarlock::launch
