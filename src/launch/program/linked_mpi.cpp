// Goes by the usual names of the two MPIs' libraries, and for any other by who provides MPI_Init.
#include "launch/program/linked_mpi.hpp"

#include <algorithm>

#include "base/text/text.hpp"

namespace oarlock::launch {

using machine::MpiFlavour;

std::optional<MpiFlavour> flavour_of_library(std::string_view name) {
  if (starts_with_any(name, {"libmpich.so", "libmpi.so.12"})) return MpiFlavour::mpich;
  if (starts_with_any(name, {"libmpi.so.40", "libmpi.so.20"})) return MpiFlavour::openmpi;
  return std::nullopt;
}

ProgramMpi find_linked_mpi(const ElfFacts& program, const Libraries& libraries) {
  ProgramMpi linked{program.contained_mpi};
  for (const auto& [name, path] : libraries.found) {
    if (const auto flavour = flavour_of_library(name)) linked.flavour = flavour;
  }
  // With the names that Cray's compilers link.
  const auto is_named_mpi = [](const std::string& name) {
    return starts_with_any(name, {"libmpi.so", "libmpi_", "libmpich_"});
  };
  bool is_called = program.imports_mpi_init;
  for (const auto& [name, path] : libraries.found)
    is_called |= is_named_mpi(name);

  std::optional<std::string> provider;
  for (const auto& [name, path] : libraries.found) {
    // Reading every library of the system would slow the start of every job.
    if (is_system_path(path) && (linked.flavour || !is_called)) continue;
    const ElfFacts facts = read_elf(path).value_or(ElfFacts());
    linked.has_world |= facts.loads_mpi;
    if (facts.is_open_mpi && facts.exports_mpi_init && !linked.flavour)
      linked.flavour = MpiFlavour::openmpi;
    if (facts.exports_mpi_init || (is_named_mpi(name) && !provider)) provider = name;
    is_called |= facts.imports_mpi_init;
  }
  if (is_called && !linked.flavour) linked.foreign = provider.value_or("an unknown library");
  return linked;
}

}  // namespace oarlock::launch
