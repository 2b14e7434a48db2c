// Loads the site's MPI library and the shim that calls it.
#pragma once

#include "machine/mpi.hpp"
#include "ranks/shim/interface.hpp"

namespace oarlock::ranks {

/// Both stay loaded for the life of the process, since an MPI leaves threads and exit handlers.
const OarlockShim& load_shim(const machine::System& system, machine::MpiFlavour flavour);

}  // namespace oarlock::ranks
