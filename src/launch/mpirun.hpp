// What to tell each MPI's launcher for a job that stays on this host.
#pragma once

#include <filesystem>

#include "launch/supervisor.hpp"
#include "machine/mpi.hpp"

namespace oarlock::launch {

/// Runs the shell script `script` as `ranks` ranks. The MPI's own files go to `scratch`. An MPI
/// setting that is already in `environment` is kept.
Invocation local_mpirun(const machine::MpiInstallation& mpi, unsigned ranks,
                        const std::filesystem::path& script, const std::filesystem::path& scratch,
                        machine::Environment environment);

}  // namespace oarlock::launch
