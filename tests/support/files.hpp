// Files for tests: a folder that removes itself, and the places where sample data lives.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace oarlock::test {

/// A new folder on a real disk (not a tmpfs), removed with its contents by its creator.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

  /// Writes `content` to `name`, creating its parent folders, and returns the file's path.
  std::filesystem::path write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

/// A path under tests/fixtures.
std::filesystem::path fixture(std::string_view name);

/// A path under ../shared/data, the public samples beside the checkout; nothing if it is absent.
std::optional<std::filesystem::path> shared_data(std::string_view name);

}  // namespace oarlock::test
