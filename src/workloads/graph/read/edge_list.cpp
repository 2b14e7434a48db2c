// Reads edge lists, among them KONECT's, and what their comments declare.
#include "graph/read/edge_list.hpp"

#include "graph/read/preamble.hpp"
#include "graph/read/table_layout.hpp"

namespace oarlock::graph {
namespace {

/// What the comments above the rows say.
struct Declared {
  bool undirected = false;
  bool bipartite = false;
  std::uint64_t kind_line = 0;
  std::optional<std::uint64_t> edges;
  std::uint64_t edges_line = 0;
};

/// `% sym unweighted`, and then perhaps `% EDGES SOURCES TARGETS`.
Declared declared_by_konect(SampleRows comments) {
  Declared declared;
  for (const SampleRow& comment : comments) {
    const std::vector<std::string> words = comment_words(comment.text);
    if (is_konect_kind(words)) {
      declared.bipartite = words[0] == "bip";
      declared.undirected = words[0] != "asym";
      declared.kind_line = comment.line;
    } else if (const auto counts = parse_counts(words); counts.size() == 3) {
      declared.edges = counts[0];
      declared.edges_line = comment.line;
      break;
    }
  }
  return declared;
}

/// `# Undirected graph: NAME` and `# Nodes: N Edges: M`.
Declared declared_by_snap(SampleRows comments) {
  Declared declared;
  for (const SampleRow& comment : comments) {
    const std::vector<std::string> words = comment_words(comment.text);
    if (words.size() >= 2 && words[0] == "undirected" && words[1].starts_with("graph")) {
      declared.undirected = true;
      declared.kind_line = comment.line;
    } else if (words.size() == 4 && words[0] == "nodes:" && words[2] == "edges:") {
      declared.edges = formats::parse_count(words[3]);
      declared.edges_line = comment.line;
    }
  }
  return declared;
}

/// Lines grow longer as sorted ids grow larger, and UTF-16 takes twice the room, so this allows for
/// lines three times as long as those of the sample.
std::uint64_t estimate_edges(const formats::LineReader& reader, SampleRows rows) {
  std::uint64_t bytes = 0;
  for (const SampleRow& row : rows) {
    bytes += row.text.size() + 1;
  }
  return bytes == 0 ? 0 : reader.stored_bytes() * rows.size() / bytes / 3;
}

}  // namespace

EdgeListTotals read_edge_list(const Reading& reading, FileFormat file_format) {
  formats::LineReader& reader = reading.reader;
  const ReadOptions& options = reading.options;
  const bool konect = file_format == FileFormat::konect;
  TableSample sample = TableSample::take(reader, options);
  const Declared declared =
      konect ? declared_by_konect(sample.comments) : declared_by_snap(sample.comments);
  const std::size_t part = sample.place.part;
  const auto note = [&](std::uint64_t line, std::string_view text) {
    reading.note(fmt::format("{}: {}", reader.name({part, line}), text));
  };

  RowFormat format = settle_edge_layout(reading, sample);
  if (konect) format.surplus = Surplus::anything;
  format.bipartite = declared.bipartite;
  if (declared.bipartite) {
    note(declared.kind_line,
         "the graph is bipartite, so ids start with L or R for their side "
         "(--format edges keeps them as they are)");
  }
  const bool undirected = declared.undirected && !options.directed;
  if (undirected && !options.undirected) {
    note(declared.kind_line, "the edges are undirected, as this comment says (--directed)");
  }
  reading.sink.begin({.directed = !undirected && !options.undirected,
                      .weighted = format.weight.has_value(),
                      .expected_edges = estimate_edges(reader, sample.rows)});
  sample = {};

  const ReadTotals totals = read_rows(reading, format);
  if (declared.edges && totals.rows < *declared.edges) {
    if (konect)
      check_count(reader, {part, declared.edges_line}, *declared.edges, totals.rows, "edges");
    // Some of SNAP's own files count an undirected edge twice, so this is no proof of a fault.
    note(declared.edges_line,
         fmt::format("this comment counts {} edges, but the file has {}",
                     format_count(*declared.edges), format_count(totals.rows)));
  }
  return {totals, format};
}

ReadTotals read_vertex_list(const Reading& reading, const RowFormat& edges) {
  return read_rows(reading, settle_vertex_layout(reading, edges));
}

}  // namespace oarlock::graph
