// Locations, and the choice of who serves each.
#include "launch/files/files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/files/file.hpp"

namespace oarlock::launch {
namespace {

void set_modes_and_times(const std::vector<InputPiece>& pieces,
                         const std::filesystem::path& folder) {
  const unsigned mask = creation_mask();
  for (const InputPiece& piece : pieces) {
    const std::filesystem::path file = folder / piece.name;
    // oarlock.spark links a workload's input.
    if (piece.is_folder || is_symlink(file)) continue;
    if (chmod(file.c_str(), (piece.mode & ~mask) | 0600) != 0)
      throw_system_error("change the mode of", file);
    if (piece.modified_nanoseconds > 0) set_time_of_change(file, piece.modified_nanoseconds);
  }
}

}  // namespace

bool is_uri(std::string_view location) {
  const std::size_t end = location.find(":/");
  const auto in_scheme = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '+' || letter == '-' || letter == '.';
  };
  return end != location.npos && end > 0 && location[0] != '.' &&
         std::ranges::all_of(location.substr(0, end), in_scheme);
}

std::string base_name(std::string_view location) {
  return std::string(location.substr(location.rfind('/') + 1));
}

std::string parent_of(std::string_view location) {
  return std::string(location.substr(0, location.rfind('/')));
}

Storage::Storage(std::function<void()> attend, std::function<Message(const Message&)> call,
                 bool paths_are_remote)
    : local_(open_local_files(std::move(attend))),
      jvm_(open_jvm_files(std::move(call))),
      paths_are_remote_(paths_are_remote) {}

Files& Storage::at(std::string_view location) const {
  return paths_are_remote_ || is_uri(location) ? *jvm_ : *local_;
}

void Storage::fetch(const std::vector<InputPiece>& pieces,
                    const std::filesystem::path& folder) const {
  for (Files* files : {local_.get(), jvm_.get()}) {
    std::vector<InputPiece> served;
    std::ranges::copy_if(pieces, std::back_inserter(served), [&](const InputPiece& piece) {
      return files == (piece.is_folder ? local_.get() : &at(piece.source));
    });
    if (!served.empty()) files->fetch(served, folder);
  }
  set_modes_and_times(pieces, folder);
}

void Storage::fetch_again(std::vector<InputPiece> pieces, const std::filesystem::path& first,
                          const std::filesystem::path& folder) const {
  for (InputPiece& piece : pieces) {
    piece.source = first / piece.name;
    piece.offset = piece.target_offset;
  }
  local_->fetch(pieces, folder);
  set_modes_and_times(pieces, folder);
}

unsigned creation_mask() {
  const mode_t mask = umask(077);
  umask(mask);
  return mask;
}

void set_time_of_change(const std::filesystem::path& file, std::int64_t nanoseconds) {
  constexpr std::int64_t second = 1'000'000'000;
  const std::array<timespec, 2> times{
      {{0, UTIME_OMIT}, {nanoseconds / second, nanoseconds % second}}};
  if (utimensat(AT_FDCWD, file.c_str(), times.data(), 0) != 0)
    throw_system_error("set the time of", file);
}

std::vector<InputPiece> named_below(const std::string& prefix, std::vector<InputPiece> pieces) {
  for (InputPiece& piece : pieces) {
    piece.name = piece.name.empty() ? prefix : prefix + "/" + piece.name;
  }
  return pieces;
}

}  // namespace oarlock::launch
