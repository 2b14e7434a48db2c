// A file that appears under its name whole, or not at all.
#pragma once

#include <filesystem>

#include "base/file.hpp"

namespace oarlock {

/// Has no name until publish(), so a killed writer leaves nothing. Where the file system has no
/// nameless files (NFS), it has a hidden name, which the destructor removes.
class StagedFile {
 public:
  /// The folder of `destination` must exist.
  explicit StagedFile(std::filesystem::path destination);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  /// Open for reading and writing.
  const File& file() const { return file_; }

  /// Makes the contents durable, then puts them at the destination in one step, replacing it.
  void publish();

  /// Whether `path` has the form of a hidden name.
  static bool is_hidden_name(const std::filesystem::path& path);

  /// Whether `path` is a hidden name whose writer has died.
  static bool is_abandoned(const std::filesystem::path& path);

 private:
  std::filesystem::path destination_;
  std::filesystem::path hidden_;
  bool has_hidden_name_ = false;
  File file_;
};

}  // namespace oarlock
