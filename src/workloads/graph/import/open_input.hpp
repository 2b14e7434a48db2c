// Turns a command's INPUT into a dataset, importing it into the cache folder if it is not one.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "graph/import/import.hpp"
#include "graph/import/ranks/read_on_ranks.hpp"

namespace oarlock::store {
class CachedImport;
}

namespace oarlock::graph {

class HostCopy;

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

  /// Whether hosts may have made their own copies, which are then of different generations.
  bool is_copy() const { return is_copy_; }
  /// Set if this host's copy lacks some of the arcs.
  const HostCopy* host_copy() const { return host_copy_.get(); }
  void mark_as_copy(std::shared_ptr<const HostCopy> copy = nullptr) {
    is_copy_ = true;
    host_copy_ = std::move(copy);
  }

  /// Drops a cached import that has proved damaged, so that the next open_input() imports it again.
  /// Returns false, and does nothing, for the user's own dataset.
  bool discard();

 private:
  std::filesystem::path path_;
  std::unique_ptr<store::CachedImport> entry_;
  bool is_copy_ = false;
  std::shared_ptr<const HostCopy> host_copy_;
};

/// Throws InputError for an option that would have given another graph than `dataset` holds.
void refuse_import_options(const std::string& dataset, const ReadOptions& read,
                           const BuildOptions& options);

/// Whether `dataset` is directed, and `read` asks for an undirected graph.
bool makes_undirected(const std::string& dataset, const ReadOptions& read);

/// `inputs` are a dataset that suits `read`, which is returned as it is; an older or a directed
/// dataset, files or folders, which are migrated, made undirected or imported unless the cache
/// folder has them; or "-" or a pipe, which goes to a temporary dataset.
OpenedInput open_input(const formats::Inputs& inputs, const ReadOptions& read,
                       const BuildOptions& options, Team& team, Console& console);

/// Collective: the same for the ranks of `world`, which import a source together. The budget in
/// `options` is this rank's. If the hosts share no cache folder, each gets a temporary HostCopy.
OpenedInput open_input(World& world, const formats::Inputs& inputs, RankInputs kind,
                       const ReadOptions& read, BuildOptions options, Team& team, Console& console);

}  // namespace oarlock::graph
