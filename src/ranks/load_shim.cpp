// Finds an MPI library by its launcher or through the dynamic loader.
#include "ranks/load_shim.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace oarlock::ranks {
namespace {

namespace fs = std::filesystem;
using machine::MpiFlavour;

/// The launcher's own library first, then whichever the loader finds.
std::vector<fs::path> library_candidates(const machine::System& system, MpiFlavour flavour) {
  const auto names = flavour == MpiFlavour::openmpi
                         ? std::vector<fs::path>{"libmpi.so.40"}
                         : std::vector<fs::path>{"libmpich.so.12", "libmpi.so.12"};
  std::vector<fs::path> candidates;
  for (const machine::MpiInstallation& mpi : machine::find_mpis(system)) {
    if (mpi.flavour != flavour) continue;
    std::error_code ignored;
    const fs::path prefix = fs::canonical(mpi.launcher, ignored).parent_path().parent_path();
    for (const char* folder : {"lib", "lib64"}) {
      for (const fs::path& name : names) {
        if (fs::exists(prefix / folder / name, ignored))
          candidates.push_back(prefix / folder / name);
      }
    }
  }
  candidates.insert(candidates.end(), names.begin(), names.end());
  return candidates;
}

void load_library(const machine::System& system, MpiFlavour flavour) {
  std::string first_failure;
  for (const fs::path& candidate : library_candidates(system, flavour)) {
    // Global, so that the shim and the MPI's own plugins find its symbols.
    if (dlopen(candidate.c_str(), RTLD_LAZY | RTLD_GLOBAL) != nullptr) return;
    if (first_failure.empty()) first_failure = dlerror();
  }
  throw_error(
      "cannot load the library of {}: {}; load its module or add its folder to "
      "LD_LIBRARY_PATH",
      name_of(flavour), first_failure);
}

}  // namespace

const OarlockShim& load_shim(const machine::System& system, MpiFlavour flavour) {
  machine::require_shim(system, flavour);
  load_library(system, flavour);
  const std::string path = machine::shim_path(system, flavour);
  void* plugin = dlopen(path.c_str(), RTLD_NOW);
  void* entry = plugin != nullptr ? dlsym(plugin, "oarlock_mpi_shim") : nullptr;
  if (entry == nullptr) {
    throw_error("cannot load the MPI shim: {}; build Oarlock again with this MPI", dlerror());
  }
  const OarlockShim& shim = *reinterpret_cast<decltype(&oarlock_mpi_shim)>(entry)();
  if (std::string_view(shim.build_id) != OARLOCK_SHIM_BUILD_ID) {
    throw_error("{} is from build {}, but the program is from {}; install Oarlock again", path,
                shim.build_id, OARLOCK_SHIM_BUILD_ID);
  }
  return shim;
}

}  // namespace oarlock::ranks
