// A file, part of one, or a folder, on its way from one place to another.
#pragma once

#include <cstdint>
#include <string>

namespace oarlock::launch {

struct Piece {
  /// A URI or an absolute path.
  std::string source;
  /// Its path below the folder that it goes to.
  std::string name;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  bool is_folder = false;
  bool is_executable = false;

  void fields(auto& field) {
    field("source", source);
    field("name", name);
    field("offset", offset);
    field("bytes", bytes);
    field("is_folder", is_folder);
    field("is_executable", is_executable);
  }
};

}  // namespace oarlock::launch
