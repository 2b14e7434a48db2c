// Reads a graph from a user's input, in any of the formats of docs/inputs.md.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "formats/table.hpp"
#include "graph/edge_sink.hpp"

namespace oarlock::graph {

using formats::Notes;

/// The reader guesses what is not set, and says what it guessed.
struct ReadOptions {
  formats::TableOptions table;
  bool undirected = false;
  /// Overrules a comment that calls an edge list undirected.
  bool directed = false;
  /// An input with more vertices, one in each row.
  std::optional<std::string> vertices;
  /// Columns, by name or by number from 1. `weight` may also be "none".
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::optional<std::string> weight;
  /// Every id is text, as it is written, even if it is a number.
  bool text_ids = false;

  /// Text that differs whenever two sets of options do, for the key of a cached import.
  std::string fingerprint() const;
};

/// The least memory that a reading takes, however many slots it has.
inline constexpr std::uint64_t least_read_bytes = 1 << 20;

/// What can be judged or told only once all readers of an input have finished.
struct ReadFindings {
  struct Counts {
    std::uint64_t edges = 0;
    std::uint64_t loops = 0;
    std::uint64_t vertices = 0;
  } counts;
  /// The names of rows, or empty: the first with a negative weight, and for the edges and the
  /// vertices the first with text in a column of numbers.
  std::string negative_weight_at;
  std::array<std::string, 2> word_at;
  /// If set, it throws InputError for counts that contradict what the input declares.
  std::function<void(const Counts&)> check;

  /// Checks, and tells `context` and `sink`.
  void conclude(formats::ReadJob& context, EdgeSink& sink) const;
};

/// Opens the input of a graph, and checks the options that concern it.
std::unique_ptr<formats::Input> open_graph_input(const formats::Inputs& inputs,
                                                 const ReadOptions& options,
                                                 const std::filesystem::path& scratch);

/// Whether several readers may divide it.
bool can_be_divided(const formats::Input& input);

/// As read_graph(), for `context.share`. The first reader alone reads the file of vertices, and a
/// format that cannot be cut. The others may then leave their sinks without a header.
ReadFindings read_graph_share(formats::Input& input, const ReadOptions& options,
                              formats::ReadJob& context, EdgeSink& sink);

/// Parses `inputs` in parallel into `sink`, whose workers are the slots of `context`. What must be
/// unpacked goes to `scratch`. Throws InputError with the file and line of the first fault.
void read_graph(const formats::Inputs& inputs, const ReadOptions& options,
                const std::filesystem::path& scratch, formats::ReadJob& context, EdgeSink& sink);

/// A table that a front holds in memory.
using OpenTable = std::function<std::unique_ptr<formats::SourceTable>(formats::ReadJob&)>;

/// The same for such tables. `vertices` may be null.
void read_tables(const OpenTable& edges, const OpenTable& vertices, const ReadOptions& options,
                 formats::ReadJob& context, EdgeSink& sink);

}  // namespace oarlock::graph
