// Reads a graph from a user's file, in any of the text formats of docs/graph-inputs.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/console.hpp"
#include "graph/edge_sink.hpp"
#include "oarlock/team.hpp"

namespace oarlock::graph {

/// Raise this whenever some file comes to be read differently, so that cached imports lapse.
inline constexpr unsigned reader_version = 3;

/// What a reading told the user: its guesses and warnings, a line each.
using Notes = std::vector<std::string>;

enum class FileFormat { edge_list, matrix_market, metis, dimacs, konect };

/// The reader guesses what is not set, and says what it guessed.
struct ReadOptions {
  std::optional<FileFormat> format;
  bool undirected = false;
  /// Overrules a comment that calls an edge list undirected.
  bool directed = false;
  /// A file with more vertices, one per line.
  std::optional<std::string> vertices;
  /// Columns, by name or by number from 1. `weight` may also be "none".
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::optional<std::string> weight;
  /// One character, or "tab" or "space".
  std::optional<std::string> separator;
  /// Whether the first row names the columns.
  std::optional<bool> header;
  /// The number of title lines above the table, in each part.
  std::optional<std::uint64_t> skip_lines;
  /// Whether a line that starts with # or % is a comment.
  std::optional<bool> comments;
  /// The decimal mark of weights, '.' or ','. The other one may then group their digits.
  std::optional<char> decimal;

  /// Text that differs whenever two sets of options do, for the key of a cached import.
  std::string fingerprint() const;
};

/// The least `memory_bytes` that read_graph() takes, however many workers there are.
inline constexpr std::uint64_t least_read_bytes = 1 << 20;

/// The files that reading `input` would open, in order; nothing for standard input or a pipe.
std::optional<std::vector<std::filesystem::path>> source_files(const std::string& input);

/// Parses `input` (a file, a folder of parts, or "-") in parallel into `sink`, holding at most
/// `memory_bytes`. Throws InputError with the file and line of the first fault.
Notes read_graph(const std::string& input, const ReadOptions& options, std::uint64_t memory_bytes,
                 Team& team, Console& console, EdgeSink& sink);

}  // namespace oarlock::graph
