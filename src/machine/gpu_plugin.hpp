// Where an installation has its CUDA code, if it was built with nvcc.
#pragma once

#include "machine/system.hpp"

namespace oarlock::machine {

inline std::filesystem::path gpu_plugin_path(const System& system) {
  return system.program.parent_path().parent_path() / "lib/oarlock/cuda.so";
}

}  // namespace oarlock::machine
