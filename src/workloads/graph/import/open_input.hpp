// Turns a command's INPUT into a dataset, importing it into the cache folder if it is not one.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "graph/import/import.hpp"

namespace oarlock::store {
class CachedImport;
}

namespace oarlock::graph {

/// A dataset folder that other processes may open for as long as this object lives.
class OpenedInput {
 public:
  /// The user's own dataset.
  explicit OpenedInput(std::filesystem::path dataset);
  explicit OpenedInput(store::CachedImport entry);
  ~OpenedInput();
  OpenedInput(OpenedInput&&) noexcept;
  OpenedInput& operator=(OpenedInput&&) noexcept;

  const std::filesystem::path& path() const { return path_; }

  /// Whether the call that returned this did the import.
  bool imported() const;

  /// Drops a cached import that has proved damaged, so that the next open_input() imports it again.
  /// Returns false, and does nothing, for the user's own dataset.
  bool discard();

 private:
  std::filesystem::path path_;
  std::unique_ptr<store::CachedImport> entry_;
};

/// Throws InputError for an option that would have given another graph than `dataset` holds.
void refuse_import_options(const std::string& dataset, const ReadOptions& read,
                           const BuildOptions& options);

/// `inputs` are a dataset of the current version, which is returned as it is; an older dataset,
/// files or folders, which are migrated or imported unless the cache folder has them; or "-" or a
/// pipe, which goes to a temporary dataset.
OpenedInput open_input(const formats::Inputs& inputs, const ReadOptions& read,
                       const BuildOptions& options, Team& team, Console& console);

}  // namespace oarlock::graph
