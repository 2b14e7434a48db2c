// Divides an input among a job's ranks.
#pragma once

#include <optional>
#include <vector>

#include "launch/files/files.hpp"
#include "launch/job.hpp"

namespace oarlock::launch {

struct Parts {
  /// For each rank. Their names are relative to the input's own.
  std::vector<std::vector<InputPiece>> pieces;
  /// The bytes at the start of a file that every part repeats.
  std::uint64_t header_bytes = 0;
};

/// `listing` is the input's, and `header` what the user said of a file's header. Throws InputError
/// for an input that cannot be split, or whose first row may be a header or data.
Parts split_input(const std::vector<InputPiece>& listing, unsigned ranks,
                  std::optional<Header> header, Files& files);

/// Deals whole files so that the parts are nearly equal. Hadoop's hidden files are left out.
std::vector<std::vector<InputPiece>> deal_files(const std::vector<InputPiece>& listing,
                                                unsigned parts);

/// Cuts the bytes of `text` into parts of nearly equal size, each of whole lines. With a
/// `separator`, a line break between quotes ends no line.
std::vector<InputPiece> cut_at_lines(const InputPiece& text, unsigned parts, Files& files,
                                     std::optional<char> separator = std::nullopt);

}  // namespace oarlock::launch
