// Tells which MPI, if any, an executable is linked with.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "launch/program/elf.hpp"
#include "launch/program/libraries.hpp"

namespace oarlock::launch {

struct ProgramMpi {
  std::optional<machine::MpiFlavour> flavour;
  /// Otherwise: the library of an MPI that neither launcher is known to start, such as Cray's.
  std::optional<std::string> foreign;
  /// A library of the user's has an oarlock::World.
  bool has_world = false;
};

/// By the name alone.
std::optional<machine::MpiFlavour> flavour_of_library(std::string_view name);

ProgramMpi find_linked_mpi(const ElfFacts& program, const Libraries& libraries);

}  // namespace oarlock::launch
