// The MPIs on this host, and what a launcher tells the processes that it starts. Nothing here loads
// or runs an MPI.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "machine/system.hpp"

namespace oarlock::machine {

/// A binary interface. MPICH's is also that of its derivatives.
enum class MpiFlavour { openmpi, mpich };

/// "openmpi" or "mpich", as OARLOCK_MPI spells them.
std::string_view name_of(MpiFlavour flavour);

/// The flavour that OARLOCK_MPI names, if it is set. Throws InputError for any other word.
std::optional<MpiFlavour> requested_mpi(const System& system);

struct MpiInstallation {
  MpiFlavour flavour;
  std::filesystem::path launcher;
};

/// The first launcher of each flavour on PATH. That of the plain `mpirun` comes first.
std::vector<MpiInstallation> find_mpis(const System& system);

/// The MPI that starts local ranks: the requested one, else the first that has a shim. Throws an
/// error that says what to install.
MpiInstallation choose_mpi(const System& system);

/// Where the program's plugin for `flavour` belongs, in the build tree and when installed.
std::filesystem::path shim_path(const System& system, MpiFlavour flavour);

/// Throws an error that says how to get that plugin, if it is missing.
void require_shim(const System& system, MpiFlavour flavour);

struct Announcement {
  unsigned rank = 0;
  unsigned size = 1;
  /// Nothing if the launcher offers no way to wire the ranks, as under `srun --mpi=none`.
  std::optional<MpiFlavour> flavour;
  /// Where `size` was found.
  std::string size_variable;
};

/// This process's place according to its launcher, if it has one.
std::optional<Announcement> announced_world(const System& system);

}  // namespace oarlock::machine
