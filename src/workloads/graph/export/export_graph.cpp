// Shards decode runs of pages into edges between places. In the order of the ids those are the rows
// already; after a renumbering they are sorted first. Shards then look up ids and format rows in
// parallel, and write them in turn.
#include "graph/export/export_graph.hpp"

#include <algorithm>
#include <bit>

#include "formats/write/writer.hpp"
#include "graph/export/edge_rows.hpp"
#include "graph/export/subgraph.hpp"
#include "graph/import/disk_space.hpp"
#include "graph/import/sort/key_sorter.hpp"
#include "graph/storage/id_field.hpp"

namespace oarlock::graph {
namespace {

constexpr std::uint64_t export_task_pages = 32;
constexpr std::size_t export_batch_edges = 2048;
/// A shard's readers, decoder and batch of rows.
constexpr std::uint64_t export_shard_bytes = 640 * kibibyte;
constexpr formats::TextStyle export_style{.reals = formats::RealStyle::brief,
                                          .quotes_comment_marks = true};

/// The rows of one task, which it may format before its turn has come.
class RowsInTurn {
 public:
  RowsInTurn(const VertexIds& ids, formats::Writer& writer, std::size_t most_text_bytes, Turn turn)
      : ids_(ids),
        writer_(writer),
        most_text_bytes_(most_text_bytes),
        turn_(turn),
        batch_(writer.new_batch()) {}

  /// Takes edges between places.
  void add(const EdgeRows& rows) {
    // Long ids come a few at a time.
    for (std::size_t done = 0, step = rows.size(); done < rows.size();) {
      ids_.look_up(std::span(rows.sources).subspan(done, std::min(step, rows.size() - done)),
                   sources_);
      ids_.look_up(std::span(rows.targets).subspan(done, sources_.size()), targets_);
      const std::size_t count = targets_.size();
      batch_.columns[0].append(sources_, 0, count);
      batch_.columns[1].append(targets_, 0, count);
      for (std::size_t row = 0; batch_.columns.size() > 2 && row < count; ++row) {
        batch_.columns[2].add_real(rows.weights[done + row]);
      }
      done += count;
      step = 2 * count;
      writer_.prepare(batch_);
      if (batch_.is_full() || batch_.formatted.text.size() >= most_text_bytes_) {
        turn_.wait();
        writer_.write(batch_);
      }
    }
  }

  void finish() {
    turn_.take([&] {
      if (batch_.columns[0].size() > 0 || !batch_.formatted.text.empty()) writer_.write(batch_);
    });
  }

 private:
  const VertexIds& ids_;
  formats::Writer& writer_;
  std::size_t most_text_bytes_;
  Turn turn_;
  formats::OutputBatch batch_;
  formats::Column sources_;
  formats::Column targets_;
};

class EdgeExport {
 public:
  /// `memory_bytes` is the part of the plan's `work_bytes` that the ids leave.
  EdgeExport(const GraphDataset& graph, Weights use, const VertexIds& ids,
             const ImportResources& space, std::uint64_t memory_bytes, formats::Writer& writer,
             const Subgraph* subgraph)
      : graph_(graph),
        subgraph_(subgraph),
        use_(use),
        ids_(ids),
        space_(space),
        writer_(writer),
        most_text_bytes_(std::min(memory_bytes / 16 / space.plan.shards, 8 * mebibyte)),
        sort_bytes_(memory_bytes -
                    space.plan.shards * (export_shard_bytes + 2 * most_text_bytes_)) {}

  /// Returns the number of edges.
  std::uint64_t write() {
    if (graph_.info().order == VertexOrder::ids) {
      write_as_stored();
    } else if (graph_.info().weighted) {
      write_sorted<2>();
    } else {
      write_sorted<1>();
    }
    return edges_;
  }

 private:
  std::uint64_t tasks() const { return divide_up(graph_.pages(Direction::out), export_task_pages); }

  /// Visits a task's edges, between vertex numbers. An undirected one goes from the lower.
  void read_edges(std::uint64_t task, FunctionRef<void(EdgeRows&)> visit) const {
    const std::uint64_t first = task * export_task_pages;
    const Range pages(first, std::min(first + export_task_pages, graph_.pages(Direction::out)));
    EdgeRows rows;
    std::uint64_t edges = 0;
    const auto add = [&](std::uint64_t source, std::uint64_t target, double weight) {
      if (!graph_.info().directed && target < source) return;
      if (subgraph_ != nullptr && !subgraph_->take_edge(source, target)) return;
      rows.add(source, target, weight);
      ++edges;
      if (rows.size() < export_batch_edges) return;
      visit(rows);
      rows.clear();
    };
    for_each_stored_arc(graph_, Direction::out, use_, pages, add);
    visit(rows);
    edges_ += edges;
  }

  void write_as_stored() {
    Progress progress(space_.console, "writing", tasks());
    Turn::for_tasks(space_.team, space_.plan.shards, tasks(), "write",
                    [&](unsigned, std::uint64_t task, Turn turn) {
                      RowsInTurn output(ids_, writer_, most_text_bytes_, turn);
                      read_edges(task, [&](const EdgeRows& rows) { output.add(rows); });
                      output.finish();
                      progress.advance();
                    });
  }

  /// The place of each vertex, or nothing if those must come through the cache of the ids.
  Buffer<std::uint32_t> load_places() const {
    if (graph_.info().vertices * sizeof(std::uint32_t) > sort_bytes_ / 2) return {};
    Buffer<std::uint32_t> places(graph_.info().vertices);
    ArrayReader reader(graph_.dataset().array("places"));
    std::ranges::generate(places, [&] { return reader.next<std::uint32_t>(); });
    return places;
  }

  /// A renumbered graph's places have 32 bits, so a key's last word holds both ends. The word
  /// before it, if any, carries the weight.
  template <std::size_t Words>
  std::unique_ptr<KeySorter<Key<Words>>> sort_edges() const {
    const Buffer<std::uint32_t> places = load_places();
    auto sorter = std::make_unique<KeySorter<Key<Words>>>(
        space_, sort_bytes_ - places.size() * sizeof(std::uint32_t));
    const auto to_places = [&](std::span<std::uint64_t> vertices) {
      if (places.size() == 0) return ids_.to_places(vertices);
      std::ranges::transform(vertices, vertices.begin(), [&](auto at) { return places[at]; });
    };
    Progress progress(space_.console, "sorting edges", tasks());
    space_.for_tasks(tasks(), "sort edges", [&](unsigned shard, std::uint64_t task) {
      read_edges(task, [&](EdgeRows& rows) {
        to_places(rows.sources);
        to_places(rows.targets);
        sorter->add(shard, rows.size(), [&](std::size_t row) {
          std::uint64_t source = rows.sources[row];
          std::uint64_t target = rows.targets[row];
          if (!graph_.info().directed && target < source) std::swap(source, target);
          Key<Words> key{{std::bit_cast<std::uint64_t>(rows.weights[row])}};
          key.words.back() = source << 32U | target;
          return key;
        });
      });
      progress.advance();
    });
    return sorter;
  }

  template <std::size_t Words>
  void write_sorted() {
    const auto write_piece = [&](unsigned, std::span<Key<Words>> piece, Turn turn) {
      RowsInTurn output(ids_, writer_, most_text_bytes_, turn);
      EdgeRows rows;
      for (const Key<Words>& key : piece) {
        rows.add(key.words.back() >> 32U, static_cast<std::uint32_t>(key.words.back()),
                 Words > 1 ? std::bit_cast<double>(key.words[0]) : 0);
        if (rows.size() < export_batch_edges) continue;
        output.add(rows);
        rows.clear();
      }
      output.add(rows);
      output.finish();
    };
    const std::uint64_t piece_bytes =
        space_.plan.shards * space_.plan.piece_items * sizeof(Key<Words>);
    sort_edges<Words>()->merge(sort_bytes_ - piece_bytes, "writing", write_piece);
  }

  const GraphDataset& graph_;
  /// Null for all edges.
  const Subgraph* subgraph_;
  mutable std::atomic<std::uint64_t> edges_ = 0;
  Weights use_;
  const VertexIds& ids_;
  const ImportResources& space_;
  formats::Writer& writer_;
  std::size_t most_text_bytes_;
  std::uint64_t sort_bytes_;
};

/// Visits the runs of vertices that have no arc in either direction.
void find_isolated(const GraphDataset& graph, const Subgraph* subgraph,
                   FunctionRef<void(Range)> visit) {
  if (subgraph != nullptr) return subgraph->visit_isolated(visit);
  const std::uint64_t vertices = graph.info().vertices;
  ListReader out(graph, Direction::out, {0, graph.pages(Direction::out)});
  ListReader in(graph, Direction::in, {0, graph.info().directed ? graph.pages(Direction::in) : 0});
  const auto next_of = [&](ListReader& lists) {
    return lists.advance() ? lists.vertex() : vertices;
  };
  std::uint64_t next_out = next_of(out);
  std::uint64_t next_in = next_of(in);
  for (std::uint64_t first = 0; first < vertices;) {
    const std::uint64_t with_arcs = std::min(next_out, next_in);
    if (first < with_arcs) visit({first, with_arcs});
    first = with_arcs + 1;
    if (next_out == with_arcs) next_out = next_of(out);
    if (next_in == with_arcs) next_in = next_of(in);
  }
}

/// Returns their number.
std::uint64_t write_isolated(const GraphDataset& graph, const Subgraph* subgraph,
                             const VertexIds& ids, const OutputFile& file, const std::string& name,
                             Console& console) {
  formats::Writer writer(file, name, {id_field(ids, graph.info().vertices, name, "id")},
                         export_style);
  formats::OutputBatch batch = writer.new_batch();
  std::vector<std::uint64_t> held;
  const auto flush = [&] {
    ids.to_places(held);
    for (std::span<const std::uint64_t> rest = held; !rest.empty();) {
      ids.look_up(rest, batch.columns[0]);
      rest = rest.subspan(batch.columns[0].size());
      writer.write(batch);
    }
    held.clear();
  };
  std::uint64_t count = 0;
  find_isolated(graph, subgraph, [&](Range run) {
    count += run.size();
    for (const std::uint64_t vertex : run) {
      held.push_back(vertex);
      if (held.size() == export_batch_edges) flush();
    }
  });
  flush();
  writer.finish(console);
  return count;
}

/// A path whose nearest existing part is the output's folder, unless the output is a pipe.
std::filesystem::path place_on_disk_of(const std::string& output) {
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(output, unknown)) return output;
  return std::filesystem::canonical(output, unknown).parent_path();
}

void check_has_sums(const GraphInfo& info) {
  const bool kept_sums = info.duplicates.value_or(Duplicates::min) != Duplicates::min;
  if (info.weighted && (kept_sums || info.merged_edges == 0)) return;
  throw InputError(
      "--sums needs the sums of repeated edges' weights, which this graph has not kept; import its "
      "source with --duplicates sum");
}

void note_omissions(const Exported& exported, const ExportOptions& options, Console& console) {
  if (exported.isolated_vertices > 0 && !options.isolated) {
    console.note(fmt::format("the output lacks {} {} without an edge; --isolated FILE lists {}",
                             format_count(exported.isolated_vertices),
                             exported.isolated_vertices == 1 ? "vertex" : "vertices",
                             exported.isolated_vertices == 1 ? "it" : "them"));
  }
  if (exported.sums_left_out) {
    console.note(
        "a repeated edge has its least weight, as in sssp; --sums writes the sum of its weights, "
        "which pagerank --weighted uses");
  }
}

}  // namespace

Exported export_graph(const GraphDataset& graph, const ExportOptions& options,
                      const BuildOptions& build, Team& team, Console& console) {
  const GraphInfo& info = graph.info();
  if (options.sums) check_has_sums(info);
  const std::uint64_t subgraph_bytes = options.vertices ? Subgraph::bytes_for(info.vertices) : 0;
  if (build.memory_bytes < least_build_bytes + subgraph_bytes) {
    throw_input_error("a budget of {} is too small to export a graph; pass --memory {} or more",
                      format_size(build.memory_bytes),
                      format_size_flag(least_build_bytes + subgraph_bytes));
  }
  const std::uint64_t budget = build.memory_bytes - subgraph_bytes;
  const auto shards = std::min<std::uint64_t>(team.size(), budget / least_build_bytes);
  const MemoryPlan plan = MemoryPlan::within(budget, static_cast<unsigned>(shards));
  const std::uint64_t id_bytes = plan.work_bytes / 3;
  // With nothing to sort, the ids also get the memory of the sorted runs.
  const VertexIds ids(graph, id_bytes + (info.order == VertexOrder::ids ? plan.spill_bytes : 0),
                      team.size());
  store::Spill spill(plan.spill_bytes,
                     store::scratch_folder(build.scratch, place_on_disk_of(options.output)));
  World world = World::alone();
  const ImportResources space{plan, spill, team, console, world};

  std::unique_ptr<Subgraph> subgraph;
  if (options.vertices)
    subgraph = std::make_unique<Subgraph>(*options.vertices, info.vertices, ids, space);
  Exported exported{.vertices = subgraph ? subgraph->vertices() : info.vertices,
                    .sums_left_out = !options.sums && graph.dataset().has_array("out_sums")};
  OutputFile file(options.output, options.force);
  std::optional<OutputFile> isolated;
  if (options.isolated) isolated.emplace(*options.isolated, options.force);

  std::vector<formats::Field> fields(2, id_field(ids, info.vertices, options.output, "source"));
  fields[1].name = "target";
  if (info.weighted) {
    fields.push_back({.name = "weight", .kind = formats::Kind::real, .type = "double"});
  }
  formats::Writer writer(file, options.output, fields, export_style);
  exported.edges = EdgeExport(graph, options.sums ? Weights::strengths : Weights::lengths, ids,
                              space, plan.work_bytes - id_bytes, writer, subgraph.get())
                       .write();
  writer.finish(console);
  if (isolated) {
    exported.isolated_vertices =
        write_isolated(graph, subgraph.get(), ids, *isolated, *options.isolated, console);
    isolated->commit();
  } else {
    find_isolated(graph, subgraph.get(),
                  [&](Range run) { exported.isolated_vertices += run.size(); });
  }
  file.commit();
  note_omissions(exported, options, console);
  return exported;
}

}  // namespace oarlock::graph
