// The files that let Oarlock and an MPI run on workers that have neither.
#pragma once

#include <vector>

#include "launch/job.hpp"

namespace oarlock::launch {

/// A file of this installation, such as "lib/oarlock/oarlock-spark.jar".
std::filesystem::path installed_file(const machine::System& system, std::string_view name);

/// The named programs of this installation with all that they load, glibc included. In any folder,
/// `bin/NAME` starts each; relocated.sh says how.
std::vector<InputPiece> bundle_runtime(const machine::System& system,
                                       const std::vector<std::string>& programs);

/// The MPI's launcher, daemons, libraries, plugins, settings and help texts, laid out as a prefix.
std::vector<InputPiece> bundle_mpi(const Mpi& mpi, const machine::System& system);

/// What tells such an MPI that it now lies in `prefix`.
machine::Environment relocated_mpi_settings(const Mpi& mpi, const std::filesystem::path& prefix);

}  // namespace oarlock::launch
