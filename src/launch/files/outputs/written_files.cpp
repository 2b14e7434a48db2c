// Tells a changed file by its size and its two times.
#include "launch/files/outputs/written_files.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>

#include "base/function_ref.hpp"
#include "base/stopwatch.hpp"
#include "launch/stored.hpp"

namespace oarlock::launch {
namespace {

namespace fs = std::filesystem;

constexpr const char* list_name = "tracked";
constexpr const char* use_mark_name = "in-use";
constexpr const char* folder_stamp = "folder";

/// A TrackedFolder as it is stored.
struct Tracking {
  std::string path;
  FolderKind kind{};
  unsigned rank = 0;
  bool copies_linked_data = false;
  /// The stamp of each by its name.
  std::map<std::string, std::string> given;
  std::map<std::string, std::string> resumed;

  void fields(auto& field) {
    field("path", path);
    field("kind", kind);
    field("rank", rank);
    field("copies_linked_data", copies_linked_data);
    field("given", given);
    field("resumed", resumed);
  }
};

/// In order; none if there is no such folder.
std::vector<fs::path> entries_in(const fs::path& folder) {
  if (!is_directory(folder)) return {};
  std::vector<fs::path> entries(fs::directory_iterator(folder), {});
  std::ranges::sort(entries);
  return entries;
}

std::string stamp_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "absent";
  if (S_ISDIR(status.st_mode)) return folder_stamp;
  return fmt::format("{} {}.{} {}.{}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::map<std::string, std::string> stamps_of(const std::vector<InputPiece>& pieces,
                                             const fs::path& folder) {
  // Some file systems count whole seconds, where a quick change would leave the times as they were.
  const std::int64_t latest = (std::time(nullptr) - 2) * std::int64_t{1'000'000'000};
  std::map<std::string, std::string> stamps;
  for (const InputPiece& piece : pieces) {
    const bool is_recent = piece.modified_nanoseconds == 0 || piece.modified_nanoseconds > latest;
    if (is_recent && !piece.is_folder) set_time_of_change(folder / piece.name, latest);
    stamps[piece.name] = stamp_of(folder / piece.name);
    for (fs::path above = piece.name; (above = above.parent_path()).has_filename();)
      stamps.emplace(above, folder_stamp);
  }
  return stamps;
}

/// Lists the files of a job's own folders, whatever modes the program has given them.
class Lister {
 public:
  Lister(const fs::path& root, Files& files) : root_(canonical(root)), files_(files) {}

  void add(const fs::path& path, const std::string& name, bool copies_linked_data) {
    std::error_code unusable;
    const fs::file_status status = fs::symlink_status(path, unusable);
    if (is_symlink(status)) return add_linked(path, name, copies_linked_data);
    if (!is_directory(status) && !is_regular_file(status)) return;
    const fs::perms needed = is_directory(status) ? fs::perms::owner_all : fs::perms::owner_read;
    if ((status.permissions() & needed) != needed)
      fs::permissions(path, needed, fs::perm_options::add);
    if (is_regular_file(status)) return add_listed(path, name, 0777);
    const auto mode = static_cast<unsigned>(status.permissions() & fs::perms::all);
    pieces.push_back({.source = path, .name = name, .is_folder = true, .mode = mode});
    for (const fs::path& entry : entries_in(path))
      add(entry, fs::path(name) / entry.filename(), copies_linked_data);
  }

  std::vector<InputPiece> pieces;

 private:
  void add_linked(const fs::path& link, const std::string& name, bool copies_linked_data) {
    std::error_code dangles;
    const fs::path target = fs::canonical(link, dangles);
    if (dangles || access(target.c_str(), R_OK) != 0 || is_within(link, target)) return;
    if (is_within(target, root_)) return add_listed(link, name, 0777);
    if (copies_linked_data)
      add_listed(link, name, is_open_to_all(target.parent_path()) ? 0777 : 0700);
  }

  void add_listed(const fs::path& path, const std::string& name, unsigned most) {
    for (InputPiece& piece : named_below(name, files_.list(path))) {
      piece.mode &= most;
      pieces.push_back(std::move(piece));
    }
  }

  static bool is_open_to_all(const fs::path& folder) {
    const bool is_open =
        (fs::status(folder).permissions() & fs::perms::others_exec) != fs::perms::none;
    return is_open && (folder == folder.root_path() || is_open_to_all(folder.parent_path()));
  }

  fs::path root_;
  Files& files_;
};

/// A mode that only this host's umask has narrowed says nothing of the program's wishes.
void undo_umask(std::vector<InputPiece>& pieces) {
  const unsigned mask = creation_mask();
  for (InputPiece& piece : pieces) {
    const unsigned usual = piece.is_folder ? 0777 : 0666;
    if ((piece.mode & usual) == (usual & ~mask)) piece.mode |= usual;
  }
}

WrittenFiles list_folder(const fs::path& root, const Tracking& folder, Files& files) {
  Lister lister(root, files);
  lister.add(folder.path, "", folder.copies_linked_data);
  WrittenFiles found{folder.kind, folder.rank};
  for (InputPiece& piece : lister.pieces) {
    const auto is_as_in = [&](const std::map<std::string, std::string>& stamps) {
      const auto stamp = stamps.find(piece.name);
      return stamp != stamps.end() && stamp->second == stamp_of(piece.source);
    };
    if (piece.name.empty() || is_as_in(folder.given)) continue;
    if (!piece.is_folder && is_as_in(folder.resumed)) found.carried.push_back(piece.name);
    found.pieces.push_back(std::move(piece));
  }
  return found;
}

/// What the ranks have put beside their folders, which are named by numbers.
std::vector<WrittenFiles> list_strays(const fs::path& root, unsigned rank, Files& files) {
  std::vector<WrittenFiles> listings;
  const auto add = [&](const fs::path& folder, FunctionRef<bool(const std::string&)> is_stray) {
    Lister lister(root, files);
    for (const fs::path& entry : entries_in((canonical(root) / folder).lexically_normal())) {
      if (is_stray(entry.filename())) lister.add(entry, entry.filename(), false);
    }
    if (!lister.pieces.empty())
      listings.push_back({FolderKind::stray, rank, std::move(lister.pieces)});
  };
  for (const char* folder : {"output", "work"})
    add(folder,
        [](const std::string& name) { return name.find_first_not_of("0123456789") != name.npos; });
  // In a stage, `{output}` may be the result itself.
  if (exists(root / "result")) {
    add(".", [](const std::string& name) {
      constexpr std::array ours{"output", "work", "result", list_name, use_mark_name};
      return std::ranges::count(ours, name) == 0;
    });
  }
  return listings;
}

}  // namespace

void track_folder(const fs::path& root, const TrackedFolder& folder) {
  const Tracking tracking{canonical(folder.path),
                          folder.kind,
                          folder.rank,
                          folder.copies_linked_data,
                          stamps_of(folder.given, folder.path),
                          stamps_of(folder.resumed, folder.path)};
  // A file for each folder, since several hosts may share the root.
  create_folders(root / list_name);
  const fs::path file = root / list_name / unique_name();
  File::open(file, O_WRONLY | O_CREAT | O_EXCL).write(bytes_of(stored_text(tracking)));
  fs::rename(file, file.string() + ".json");
}

std::vector<WrittenFiles> list_written(const fs::path& root, Files& files) {
  std::vector<WrittenFiles> listings;
  for (const fs::path& file : entries_in(root / list_name)) {
    if (file.extension() == ".json")
      listings.push_back(list_folder(root, read_stored<Tracking>(file), files));
  }
  const auto first = std::ranges::min_element(listings, {}, &WrittenFiles::rank);
  std::ranges::move(list_strays(root, first == listings.end() ? 0 : first->rank, files),
                    std::back_inserter(listings));
  for (WrittenFiles& one : listings)
    undo_umask(one.pieces);
  return listings;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::vector<InputPiece> pieces_of(const std::vector<WrittenFiles>& listings) {
  std::vector<InputPiece> pieces;
  for (const WrittenFiles& one : listings)
    std::ranges::copy(one.pieces, std::back_inserter(pieces));
  return pieces;
}

File mark_in_use(const fs::path& root) {
  File mark = File::open(root / use_mark_name, O_RDWR | O_CREAT);
  flock(mark.descriptor(), LOCK_SH | LOCK_NB);
  return mark;
}

void await_disuse(const fs::path& root, double seconds) {
  const File mark(open((root / use_mark_name).c_str(), O_RDWR | O_CLOEXEC), use_mark_name);
  for (const Stopwatch waited; mark && waited.seconds() < seconds; usleep(20'000)) {
    if (flock(mark.descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  }
}

}  // namespace oarlock::launch
