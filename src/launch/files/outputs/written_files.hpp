// Finds what ranks have written.
//
// A root is a stage or a task's scratch folder. It has a list of the folders in which ranks write,
// with what each held at the start, so any process can list what is new, also after a crash.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/files/file.hpp"
#include "launch/files/files.hpp"

namespace oarlock::launch {

/// Where names clash, the files of an earlier kind keep theirs. A stray lies beside the ranks'
/// folders, as `{output}.csv` does.
enum class FolderKind { output, working, input, part, stray };

/// What is new or changed in one folder.
struct WrittenFiles {
  FolderKind kind = FolderKind::output;
  /// The lowest rank that wrote in it.
  unsigned rank = 0;
  std::vector<InputPiece> pieces;
  /// Those of the pieces that every such folder was given by --resume, and that are as they were.
  std::vector<std::string> carried;

  void fields(auto& field) {
    field("kind", kind);
    field("rank", rank);
    field("pieces", pieces);
    field("carried", carried);
  }
};

struct TrackedFolder {
  std::filesystem::path path;
  FolderKind kind = FolderKind::output;
  unsigned rank = 0;
  /// Whether a link to data outside the job's folders stands for a copy of that data. Otherwise it
  /// only gave the program access, and is left out.
  bool copies_linked_data = false;
  /// The staged files, which are listed only if they change.
  std::vector<InputPiece> given;
  /// Those that all folders of its kind have from --resume.
  std::vector<InputPiece> resumed;
};

/// Adds a folder to the root's list.
void track_folder(const std::filesystem::path& root, const TrackedFolder& folder);

/// `files` are this host's.
std::vector<WrittenFiles> list_written(const std::filesystem::path& root, Files& files);

std::vector<InputPiece> pieces_of(const std::vector<WrittenFiles>& listings);

/// Whether `path` is `folder` or lies below it. Both must be free of links.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

/// A task holds this while its ranks may write in the root's folders.
File mark_in_use(const std::filesystem::path& root);

/// Waits until no task holds that mark, but no longer than `seconds`.
void await_disuse(const std::filesystem::path& root, double seconds);

}  // namespace oarlock::launch
