// Locations, and the choice of who serves each.
#include "launch/files/files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cctype>

#include "base/file.hpp"

namespace oarlock::launch {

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

void Storage::fetch(const std::vector<Piece>& pieces, const std::filesystem::path& folder) const {
  for (Files* files : {local_.get(), jvm_.get()}) {
    std::vector<Piece> served;
    std::ranges::copy_if(pieces, std::back_inserter(served), [&](const Piece& piece) {
      return files == (piece.is_folder ? local_.get() : &at(piece.source));
    });
    if (!served.empty()) files->fetch(served, folder);
  }
  for (const Piece& piece : pieces) {
    if (piece.is_executable && chmod((folder / piece.name).c_str(), 0700) != 0) {
      throw_system_error("change the mode of", folder / piece.name);
    }
  }
}

std::vector<Piece> named_below(const std::string& prefix, std::vector<Piece> pieces) {
  for (Piece& piece : pieces) {
    piece.name = piece.name.empty() ? prefix : prefix + "/" + piece.name;
  }
  return pieces;
}

}  // namespace oarlock::launch
