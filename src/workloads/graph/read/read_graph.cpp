// Chooses the reader for an input's format.
#include "graph/read/read_graph.hpp"

#include "graph/read/detect_format.hpp"
#include "graph/read/edge_list.hpp"

namespace oarlock::graph {
namespace {

using formats::Format;

void check_direction(const ReadOptions& options) {
  if (options.directed && options.undirected) {
    throw_input_error("--directed contradicts --undirected; pass one of them");
  }
}

ReadFindings read_declared(const Reading& reading, Format format) {
  const ReadOptions& options = reading.options;
  const std::string reason = fmt::format(
      "the format {} fixes its vertices and columns (--format edges does not)", name_of(format));
  options.table.refuse(reason,
                       {"--format", "--encoding", "--skip-lines", "--comments", "--decimal"});
  for (const auto& [given, flag] : {std::pair(options.vertices.has_value(), "--vertices"),
                                    {options.from.has_value(), "--from"},
                                    {options.to.has_value(), "--to"},
                                    {options.weight && options.weight != "none", "--weight COLUMN"},
                                    {options.text_ids, "--ids"}}) {
    if (given) throw_input_error("{} does not apply, since {}; leave it out", flag, reason);
  }
  if (format == Format::metis && reading.context.share.number > 0) return {};
  return format == Format::metis    ? read_metis(reading)
         : format == Format::dimacs ? read_dimacs(reading)
                                    : read_matrix_market(reading);
}

}  // namespace

std::string ReadOptions::fingerprint() const {
  const auto word = [](const std::optional<std::string>& value) {
    return value ? fmt::format("{}:{}", value->size(), *value) : "-";
  };
  return fmt::format("{} {} {} {} {} {} {} {}", table.fingerprint(), undirected, directed,
                     word(vertices), word(from), word(to), word(weight), text_ids);
}

void ReadFindings::conclude(formats::ReadJob& context, EdgeSink& sink) const {
  for (const std::string& row : word_at) {
    if (row.empty()) continue;
    context.note(
        row +
        ": most ids are numbers, but one here is text; start the line with # if it is not data");
  }
  if (check) check(counts);
  if (!negative_weight_at.empty()) sink.found_negative_weight(negative_weight_at);
}

std::unique_ptr<formats::Input> open_graph_input(const formats::Inputs& inputs,
                                                 const ReadOptions& options,
                                                 const std::filesystem::path& scratch) {
  check_direction(options);
  if (options.vertices == "-" && std::ranges::count(inputs, "-") > 0) {
    throw_input_error("standard input cannot hold both edges and --vertices; put one in a file");
  }
  auto input = std::make_unique<formats::Input>(inputs, options.table.format, scratch);
  // A missing file is better found before the edges are read than after.
  if (options.vertices) formats::list_files({*options.vertices});
  return input;
}

bool can_be_divided(const formats::Input& input) {
  if (!input.can_be_shared()) return false;
  // Python takes only plain files, so each reader would unpack them all.
  return is_text(input.format()) ||
         ((input.format() == Format::parquet || input.format() == Format::arrow) &&
          std::ranges::all_of(input.parts(), &formats::Part::is_plain));
}

void read_graph(const formats::Inputs& inputs, const ReadOptions& options,
                const std::filesystem::path& scratch, formats::ReadJob& context, EdgeSink& sink) {
  read_graph_share(*open_graph_input(inputs, options, scratch), options, context, sink)
      .conclude(context, sink);
}

ReadFindings read_graph_share(formats::Input& input, const ReadOptions& options,
                              formats::ReadJob& context, EdgeSink& sink) {
  Format format = input.format();
  std::unique_ptr<formats::SourceTable> edges;
  if (is_text(format)) {
    auto reader = std::make_unique<formats::LineReader>(input, context.plan_lines(), options.table);
    if (!options.table.format) format = detect_format(*reader, context);
    if (format > Format::edge_list && format != Format::konect) {
      return read_declared({*reader, options, context, sink}, format);
    }
    edges =
        formats::open_text_table(std::move(reader), options.table, expect_edges(options), context);
  } else {
    edges = formats::open_table(input, options.table, expect_edges(options), context);
  }

  EdgeList list(*edges, options, format == Format::konect, context, sink);
  if (options.vertices && context.share.number == 0) {
    const formats::InputShare of_edges = std::exchange(context.share, {});
    formats::Input vertex_input({*options.vertices}, {}, input.scratch());
    list.add_vertices(*open_vertices(vertex_input, *edges, list.columns(), options, context));
    context.share = of_edges;
  }
  return list.findings();
}

void read_tables(const OpenTable& edges, const OpenTable& vertices, const ReadOptions& options,
                 formats::ReadJob& context, EdgeSink& sink) {
  check_direction(options);
  const auto table = edges(context);
  EdgeList list(*table, options, false, context, sink);
  if (vertices) list.add_vertices(*vertices(context));
  list.findings().conclude(context, sink);
}

}  // namespace oarlock::graph
