// A file, part of one, or a folder, on its way from one place to another.
#pragma once

#include <cstdint>
#include <string>

namespace oarlock::launch {

struct InputPiece {
  /// A URI or an absolute path.
  std::string source;
  /// Its path below the folder that it goes to.
  std::string name;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  bool is_folder = false;
  /// Permission bits. A copy gets no more than these, nor than its folder or the umask allows.
  unsigned mode = 0666;
  /// When it was last changed, in nanoseconds since 1970; 0 if that is not known.
  std::int64_t modified_nanoseconds = 0;
  /// Where its bytes go in the file of that name, which several pieces may make up.
  std::uint64_t target_offset = 0;

  void fields(auto& field) {
    field("source", source);
    field("name", name);
    field("offset", offset);
    field("bytes", bytes);
    field("is_folder", is_folder);
    field("mode", mode);
    field("modified_nanoseconds", modified_nanoseconds);
    field("target_offset", target_offset);
  }
};

}  // namespace oarlock::launch
