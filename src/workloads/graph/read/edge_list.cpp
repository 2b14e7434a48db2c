// Gives a table's rows to the sink, and holds SNAP's and KONECT's files to what their comments say.
#include "graph/read/edge_list.hpp"

#include <algorithm>

#include "graph/read/declared/preamble.hpp"

namespace oarlock::graph {
namespace {

using formats::ColumnRequest;
using formats::Kind;

/// What the comments above the rows say.
struct Declared {
  bool undirected = false;
  bool bipartite = false;
  /// The count of edges may be of both directions.
  bool has_pairs = false;
  std::uint64_t kind_line = 0;
  std::uint64_t edges = 0;
  /// 0 if no comment counts them.
  std::uint64_t edges_line = 0;
};

/// KONECT has `% sym unweighted`, and then perhaps `% EDGES SOURCES TARGETS`. SNAP has `#
/// Undirected graph: NAME` and `# Nodes: N Edges: M`.
Declared read_comments(const formats::Layout& layout, bool is_konect) {
  Declared declared;
  for (const auto& [line, text] : layout.comments) {
    const std::vector<std::string> words = comment_words(text);
    const std::vector<std::uint64_t> counts = parse_counts(words);
    declared.has_pairs |= std::ranges::count(words, "unordered") > 0;
    if (is_konect
            ? is_konect_kind(words)
            : words.size() >= 2 && words[0] == "undirected" && words[1].starts_with("graph")) {
      declared.bipartite = words[0] == "bip";
      declared.undirected = words[0] != "asym";
      declared.kind_line = line;
    } else if (is_konect ? counts.size() == 3 && declared.edges_line == 0
                         : words.size() == 4 && words[0] == "nodes:" && words[2] == "edges:") {
      declared.edges = is_konect ? counts[0] : formats::parse_count(words[3]).value_or(0);
      declared.edges_line = line;
    }
  }
  return declared;
}

}  // namespace

EdgeList::EdgeList(formats::SourceTable& edges, const ReadOptions& options, bool is_konect,
                   formats::ReadJob& context, EdgeSink& sink)
    : edges_(edges),
      options_(options),
      context_(context),
      sink_(sink),
      has_text_ids_(options.text_ids) {
  const formats::Layout* const layout = edges.layout();
  if (layout != nullptr && layout->width() == 0) {
    sink.begin({.directed = !options.undirected, .text_ids = has_text_ids_});
    return;
  }
  columns_ = choose_edge_columns(edges, options);
  // In a graph's own format, a row without a target is a vertex.
  const auto presence =
      edges.is_directed_graph() ? ColumnRequest::Presence::any : ColumnRequest::Presence::required;
  std::vector<ColumnRequest> requests{
      {columns_.from, ColumnRequest::As::id, ColumnRequest::Presence::required},
      {columns_.to, ColumnRequest::As::id, presence}};
  if (columns_.weight || columns_.absent_weight) {
    requests.push_back(
        {columns_.weight ? *columns_.weight : *columns_.absent_weight, ColumnRequest::As::real,
         columns_.weight ? presence : ColumnRequest::Presence::absent, ", or pass --weight none"});
  }
  // A number beyond the table's width may be a weight, and a word the rest of an id.
  const bool has_numbers =
      edges.fields()[columns_.from].is_number() && edges.fields()[columns_.to].is_number();
  const auto surplus = options.weight || is_konect ? formats::Surplus::anything
                       : has_numbers               ? formats::Surplus::words
                                                   : formats::Surplus::nothing;
  const std::vector<formats::Field> fields = edges.select(requests, surplus);
  if (layout == nullptr)
    has_text_ids_ |= fields[0].kind == Kind::text || fields[1].kind == Kind::text;
  if (columns_.weight && fields[2].kind != Kind::real) {
    throw_input_error("{}: {} holds lists, not weights; pass --weight", edges.name(),
                      edges.describe_column(*columns_.weight));
  }

  Declared declared = layout != nullptr ? read_comments(*layout, is_konect) : Declared();
  const auto name_line = [&](std::uint64_t line) {
    return edges.name_row({layout != nullptr ? layout->start.part : 0, line});
  };
  is_bipartite_ = declared.bipartite;
  if (is_bipartite_) {
    context.note(
        name_line(declared.kind_line) +
        ": the graph is bipartite, so ids start with L or R for their side (--format edges "
        "keeps them as they are)");
  }
  if (declared.undirected && !options.directed && !options.undirected) {
    context.note(name_line(declared.kind_line) +
                 ": the edges are undirected, as this comment says (--directed)");
  }
  if (edges.is_directed_graph() == false) refuse_directed(options, edges.name());
  const bool undirected = options.undirected || (declared.undirected && !options.directed) ||
                          edges.is_directed_graph() == false;
  // Lines grow longer as sorted ids grow larger, and UTF-16 takes twice the room.
  sink.begin({.directed = !undirected,
              .weighted = columns_.weight.has_value(),
              .expected_edges = layout != nullptr ? layout->expected_rows / 3 : 0,
              .text_ids = has_text_ids_});

  const RowTotals totals =
      read(edges, std::array{columns_.from, columns_.to}, columns_.weight.has_value());
  findings_.counts = {totals.rows, totals.loops};
  if (totals.first_negative_weight)
    findings_.negative_weight_at = edges.name_row(*totals.first_negative_weight);
  findings_.check =
      [count = declared.edges, line = declared.edges > 0 ? name_line(declared.edges_line) : "",
       may_count_both_ways = !is_konect && (declared.has_pairs || declared.undirected ||
                                            undirected)](const ReadFindings::Counts& found) {
        const bool is_twice = count == 2 * found.edges || count == 2 * found.edges - found.loops;
        if (count <= found.edges || (may_count_both_ways && is_twice)) return;
        throw_input_error(
            "{}: this comment counts {} edges, but the file has {}; copy it again, or correct the "
            "comment",
            line, format_count(count), format_count(found.edges));
      };
}

RowTotals EdgeList::read(formats::SourceTable& table, std::span<const std::size_t> id_columns,
                         bool is_weighted) {
  const RowFormat format{table,
                         IdColumn(table, id_columns.front(), id_columns, options_),
                         IdColumn(table, id_columns.back(), id_columns, options_),
                         id_columns.size() == 2,
                         is_weighted,
                         has_text_ids_,
                         is_bipartite_ && id_columns.size() == 2};
  std::vector<std::optional<RowSender>> senders(context_.slots);
  table.read({.in_parallel = [&](const formats::Batch& batch, unsigned slot) {
    if (!senders[slot]) senders[slot].emplace(format, sink_, slot);
    senders[slot]->send(batch);
  }});

  RowTotals totals;
  for (const std::optional<RowSender>& sender : senders) {
    if (sender) totals.merge(sender->totals());
  }
  if (totals.first_word)
    findings_.word_at.at(format.has_targets ? 0 : 1) = table.name_row(*totals.first_word);
  return totals;
}

void EdgeList::add_vertices(formats::SourceTable& vertices) {
  if (vertices.fields().empty()) return;
  const std::size_t column = choose_vertex_column(vertices, edges_, columns_);
  const formats::Layout* const layout = vertices.layout();
  const bool may_be_one_id = layout != nullptr && layout->dialect.separator == formats::blanks &&
                             layout->width() == 1 && !vertices.fields()[column].is_number();
  vertices.select({{column, ColumnRequest::As::id, ColumnRequest::Presence::required}},
                  may_be_one_id ? formats::Surplus::nothing : formats::Surplus::anything);
  findings_.counts.vertices = read(vertices, {&column, 1}, false).rows;
}

ReadFindings EdgeList::findings() const {
  ReadFindings all = findings_;
  all.check = [check = findings_.check, name = edges_.name()](const ReadFindings::Counts& found) {
    if (check) check(found);
    if (found.edges + found.vertices > 0) return;
    throw_input_error(
        "{} holds no edges; check the step that wrote it, or list the vertices of a graph without "
        "edges in --vertices",
        name);
  };
  return all;
}

}  // namespace oarlock::graph
