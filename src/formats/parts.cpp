// Lists a folder as Spark and Hadoop write one.
#include "formats/parts.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace oarlock::formats {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> list_folder(const std::string& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) throw_system_error("list", folder, error.value());
  std::vector<fs::path> parts;
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename();
    if (name == "_temporary") {
      throw_input_error(
          "{} holds _temporary, so the job that writes it has not finished; wait for "
          "the job or run it again",
          folder);
    }
    if (name.starts_with('.') || name.starts_with('_') || name.ends_with(".crc")) continue;
    if (entry.is_directory(error)) {
      throw_input_error("{} holds the folder {}; give a file, or one folder of part-* files",
                        folder, quote(name));
    }
    if (name.starts_with("part-")) parts.push_back(entry.path());
  }
  if (parts.empty()) {
    throw_input_error("{} is a folder without part-* files; name a file in it", folder);
  }
  std::ranges::sort(parts);
  return parts;
}

}  // namespace

std::optional<std::vector<fs::path>> list_parts(const std::string& input) {
  // These names stand for another file in every process, even when it is a regular one.
  if (input == "-" || input == "/dev/stdin" || input.starts_with("/dev/fd/") ||
      input.starts_with("/proc/self/fd/")) {
    return std::nullopt;
  }
  std::error_code error;
  const fs::file_status status = fs::status(input, error);
  if (error) throw_system_error("open", input, error.value());
  if (fs::is_directory(status)) return list_folder(input);
  if (fs::is_regular_file(status)) return std::vector<fs::path>{input};
  return std::nullopt;
}

}  // namespace oarlock::formats
