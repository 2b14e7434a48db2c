// The shared libraries that a file needs, as the dynamic loader itself finds them.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "launch/files/piece.hpp"
#include "machine/system.hpp"

namespace oarlock::launch {

struct Libraries {
  /// From the name that is asked for to the file, directly or not.
  std::map<std::string, std::string> found;
  std::set<std::string> missing;
  /// Why the file would not load, as a sentence with its remedy; empty if it would.
  std::string fault;
};

/// Runs none of the file's code. A library or plugin is looked at with this program's loader.
Libraries find_libraries(const std::filesystem::path& file,
                         const machine::Environment& environment);

/// The loader that runs this program.
std::string own_loader();

/// These belong to a host's C library or GPU driver, and work only with the rest of it.
bool is_part_of_glibc(std::string_view name);
bool is_part_of_driver(std::string_view name);

/// Whether a package manager, rather than the user, put a file there.
bool is_system_path(std::string_view path);

/// An executable piece for a file of this host.
InputPiece piece_of(const std::filesystem::path& file, std::string name);

}  // namespace oarlock::launch
