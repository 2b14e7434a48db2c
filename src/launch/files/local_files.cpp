// Files on this host's own file systems.
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/files/access_rights.hpp"
#include "base/files/file.hpp"
#include "base/text/units.hpp"
#include "launch/files/files.hpp"

namespace oarlock::launch {
namespace {

namespace fs = std::filesystem;

class LocalFiles final : public Files {
 public:
  explicit LocalFiles(std::function<void()> attend) : attend_(std::move(attend)) {}

  std::vector<InputPiece> list(const std::string& location) override {
    std::vector<InputPiece> pieces;
    std::vector<std::pair<dev_t, ino_t>> above;
    walk(location, "", above, pieces);
    return pieces;
  }

  bool exists(const std::string& location) override {
    struct stat status{};
    return lstat(location.c_str(), &status) == 0;
  }

  std::string read(const std::string& path, std::uint64_t offset, std::size_t bytes) override {
    const File file = File::open(path);
    std::string text(std::min(bytes, file.size() - std::min(file.size(), offset)), '\0');
    file.read_at(offset, std::as_writable_bytes(std::span(text)));
    return text;
  }

  void fetch(const std::vector<InputPiece>& pieces, const fs::path& folder) override {
    for (const InputPiece& piece : pieces) {
      const fs::path target = folder / piece.name;
      create_folders_for(piece, target);
      if (!piece.is_folder) copy(piece, target);
    }
  }

  void store(const std::vector<InputPiece>& pieces, const std::string& folder) override {
    std::vector<std::string> problems;
    for (const InputPiece& piece : pieces) {
      // Without its parents, so that a folder that was cleared away does not come back.
      if (!fs::exists(folder)) throw_system_error("write to", folder, ENOENT);
      const fs::path target = fs::path(folder) / piece.name;
      if (!piece.is_folder && exists(target)) {
        problems.push_back(printable(target.string()) + " exists already");
        continue;
      }
      try {
        store_one(piece, target);
      } catch (const std::exception& error) {
        problems.emplace_back(error.what());
        if (!piece.is_folder) unlink(target.c_str());
      }
      attend_();
    }
    if (problems.empty()) return;
    throw_error("could not store {} of {} files: {}", problems.size(), pieces.size(), problems[0]);
  }

  void check_creatable(const std::string& location) override {
    fs::path folder = location;
    for (struct stat status{}; lstat(folder.c_str(), &status) != 0; folder = folder.parent_path()) {
      if (errno != ENOENT) throw_system_error("create", folder);
    }
    if (folder == location) folder = folder.parent_path();
    // A file without a name also meets quotas. Where there are none such, permissions must do.
    const File trial(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600), folder);
    const bool cannot_try = !trial && (errno == EOPNOTSUPP || errno == EISDIR);
    if (!trial && !(cannot_try && access(folder.c_str(), W_OK | X_OK) == 0)) {
      throw_system_error("write to", folder);
    }
  }

  void create_folder(const std::string& location) override { create_folders(location); }

  void create_private_folder(const std::string& location) override {
    oarlock::create_private_folder(location);
  }

  void create_file(const std::string& location, std::string_view text) override {
    if (!exists(location)) File::open(location, O_WRONLY | O_CREAT).write(bytes_of(text));
  }

  void take_over_access(const std::string& location, const std::string& replaced) override {
    oarlock::take_over_access(location, replaced);
  }

  void rename(const std::string& from, const std::string& to) override {
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return;
    // NFS and Lustre lack the flag.
    if (errno == EINVAL) errno = exists(to) ? EEXIST : 0;
    if (errno != 0 || ::rename(from.c_str(), to.c_str()) != 0) throw_system_error("create", to);
  }

  void join(const std::vector<std::string>& files) override {
    const File first = File::open(files.at(0));
    for (const std::string& file : std::span(files).subspan(1)) {
      copy({.source = file, .bytes = fs::file_size(file), .target_offset = first.size()}, files[0]);
      fs::remove(file);
    }
    first.sync();
  }

  void remove(const std::string& location) override { remove_tree(location); }

 private:
  static void create_folders_for(const InputPiece& piece, const fs::path& target) {
    const fs::path whole = target.has_filename() ? target : target.parent_path();
    create_folders(whole.parent_path());
    if (piece.is_folder && mkdir(whole.c_str(), piece.mode | 0700) != 0 && errno != EEXIST)
      throw_system_error("create the folder", whole);
  }

  void store_one(const InputPiece& piece, const fs::path& target) {
    create_folders_for(piece, target);
    if (piece.is_folder) return;
    // A source that is a link may lead to a user's file, which must not gain a second name.
    const bool is_plain = fs::canonical(piece.source) == piece.source;
    if (!is_plain || link(piece.source.c_str(), target.c_str()) != 0) copy(piece, target);
  }

  void walk(const fs::path& path, const std::string& name,
            std::vector<std::pair<dev_t, ino_t>>& above, std::vector<InputPiece>& pieces) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) return;
      throw_system_error("read", path);
    }
    if (S_ISREG(status.st_mode)) {
      pieces.push_back(
          {.source = path,
           .name = name,
           .bytes = static_cast<std::uint64_t>(status.st_size),
           .mode = status.st_mode & 0777,
           .modified_nanoseconds = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec});
    }
    const std::pair identity(status.st_dev, status.st_ino);
    if (!S_ISDIR(status.st_mode) || std::ranges::count(above, identity) > 0) return;
    pieces.push_back(
        {.source = path, .name = name, .is_folder = true, .mode = status.st_mode & 0777});
    std::error_code failure;
    std::vector<fs::path> entries(fs::directory_iterator(path, failure), {});
    if (failure) throw_system_error("read", path, failure.value());
    std::ranges::sort(entries);
    above.push_back(identity);
    for (const fs::path& entry : entries) {
      walk(entry, fs::path(name) / entry.filename(), above, pieces);
    }
    above.pop_back();
  }

  void copy(const InputPiece& piece, const fs::path& target) {
    const File from = File::open(piece.source);
    const File to(open(target.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, piece.mode | 0600), target);
    if (!to) throw_system_error("create", target);
    // Where the file system can, the copy shares its blocks with the original.
    const bool is_whole =
        piece.offset == 0 && piece.target_offset == 0 && piece.bytes == from.size();
    if (is_whole && ioctl(to.descriptor(), FICLONE, from.descriptor()) == 0) return;
    lseek(to.descriptor(), static_cast<off_t>(piece.target_offset), SEEK_SET);
    auto at = static_cast<off_t>(piece.offset);
    for (std::uint64_t left = piece.bytes; left > 0; attend_()) {
      const ssize_t count = TEMP_FAILURE_RETRY(
          sendfile(to.descriptor(), from.descriptor(), &at, std::min(left, 8 * mebibyte)));
      if (count < 0) throw_system_error("copy", fmt::format("{} to {}", from.name(), to.name()));
      if (count == 0) throw_error("{} shrank while it was being copied", piece.source);
      left -= static_cast<std::uint64_t>(count);
    }
  }

  std::function<void()> attend_;
};

}  // namespace

std::unique_ptr<Files> open_local_files(std::function<void()> attend) {
  return std::make_unique<LocalFiles>(std::move(attend));
}

}  // namespace oarlock::launch
