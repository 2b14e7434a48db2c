// Knows a dataset by the names of its files, which docs/formats.md gives.
#include "launch/files/outputs/dataset_output.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/files/file_pieces.hpp"
#include "base/files/staged_file.hpp"
#include "base/text/text.hpp"

namespace oarlock::launch {
namespace {

/// `NAME.GENERATION.npy`, or its checksums.
bool is_array_name(std::string_view name) {
  const auto words = split(name, '.');
  return words.size() >= 3 && words.back() == "npy" && words[1].size() == 16 &&
         words[1].find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

void check_holds_only_dataset(const std::string& folder, Files& files) {
  const std::vector<InputPiece> listing = files.list(folder);
  const bool has_arrays = std::ranges::any_of(listing, is_array_name, &InputPiece::name);
  for (const InputPiece& piece : listing) {
    const std::string& name = piece.name;
    if (piece.is_folder
            ? name.empty()
            : is_array_name(name) || StagedFile::is_hidden_name(name) || name == ".oarlock-lock" ||
                  (has_arrays && (name == "manifest.json" || name == "_SUCCESS"))) {
      continue;
    }
    throw_input_error("{} {}, and a job replaces a dataset's whole folder; choose another name",
                      printable(folder),
                      name.empty() ? "is a file" : fmt::format("holds {}", quote(name)));
  }
}

void join_pieces(const std::string& folder, Files& files) {
  std::map<std::string, std::map<std::string, std::uint64_t>> sizes;
  for (const InputPiece& piece : files.list(folder)) {
    const std::size_t mark = piece.name.find(piece_mark);
    if (mark != std::string::npos) sizes[piece.name.substr(0, mark)][piece.name] = piece.bytes;
  }
  for (const auto& [file, pieces] : sizes) {
    std::vector<std::string> locations;
    std::uint64_t offset = 0;
    for (const auto& [name, bytes] : pieces) {
      if (name != name_of_piece(file, offset)) throw_error("a piece of {} is missing", file);
      locations.push_back(fmt::format("{}/{}", folder, name));
      offset += bytes;
    }
    if (locations.size() > 1) files.join(locations);
    if (files.list(locations[0]).at(0).bytes != offset)
      throw_error("the pieces of {} did not join", file);
    files.rename(locations[0], fmt::format("{}/{}", folder, file));
  }
}

}  // namespace oarlock::launch
