// An arc is one integer key: its source, then its target, then its weight. Sorting the keys puts
// the repeats of an edge together with their weights ascending, so the first is the least, and
// their sum is taken in one order whatever the budget, the workers and the order of the source.
// Each rank gets the arcs of one run of sources, and so all the repeats of an edge.
#include "graph/import/adjacency.hpp"

#include <bit>

#include "graph/import/arc_codec.hpp"
#include "graph/import/key_sorter.hpp"
#include "graph/import/page_writer.hpp"
#include "graph/import/ranks/splitters.hpp"
#include "graph/import/weight_writer.hpp"
#include "graph/storage/graph_info.hpp"

namespace oarlock::graph {
namespace {

/// With fewer arcs for each vertex, reading all the pages costs little more than the leads would.
constexpr std::uint64_t least_degree_for_leads = 24;

/// Writes sorted arcs as compressed rows. The repeats of a piece's first arc may have begun in the
/// piece before, so they wait for its turn; the lane merges and encodes the rest beforehand.
template <class Codec>
class RowWriter {
 public:
  using Arc = typename Codec::Arc;
  using Vertex = typename Codec::Vertex;

  /// Collective. This rank will get `most_arcs`, with their repeats, from its run of `sources`.
  RowWriter(Codec codec, const Workspace& space, store::ArraySink& dataset,
            const std::string& prefix, Duplicates duplicates, const Partition& sources,
            std::uint64_t most_arcs)
      : codec_(codec),
        world_(space.world),
        dataset_(dataset),
        prefix_(prefix),
        own_(sources.own()),
        pages_(space, sources.total(), most_arcs),
        leads_written_(own_.first * leads_per_vertex) {
    const MemoryPlan& plan = space.plan;
    static_assert(sizeof(Arc) + sizeof(Vertex) + 2 * sizeof(double) + sizeof(Row) <=
                  MemoryPlan::piece_bytes_per_item);
    if (prefix == "out" &&
        world_.all_reduce(most_arcs) >= least_degree_for_leads / 3 * sources.total()) {
      leads_ = &dataset.add_array("out_leads", Codec::wide ? "u8" : "u4");
      leads_->set_columns(leads_per_vertex);
    }
    if (Codec::weighted) weights_.emplace(dataset, prefix, duplicates);
    for (unsigned lane = 0; lane < plan.lanes; ++lane) {
      lanes_.push_back({Buffer<Vertex>(plan.piece_items), Buffer<Row>(plan.piece_items),
                        Buffer<double>(Codec::weighted ? plan.piece_items : 0),
                        Buffer<double>(Codec::weighted ? plan.piece_items : 0)});
    }
  }

  void consume(unsigned lane, std::span<const Arc> piece, Turn turn) {
    const auto rest = std::ranges::find_if_not(
        piece, [&](const Arc& arc) { return codec_.same_ends(arc, piece[0]); });
    const Encoded encoded = encode(lanes_[lane], {rest, piece.end()});
    turn.take([&] {
      append_repeats({piece.begin(), rest});
      append(encoded);
      last_ = piece.back();
    });
  }

  /// Collective. `edges` in the result is the number of arcs.
  AdjacencyCounts finish(std::uint64_t memory_bytes) {
    write_open_weight();
    lanes_.clear();
    if (weights_) weights_->agree(world_);
    const std::uint64_t rows = world_.all_reduce(rows_, Reduction::max);
    const std::uint64_t arcs = world_.all_reduce(arcs_);
    if (leads_ != nullptr) pad_leads_before(std::min(rows, own_.last));
    if (leads_ != nullptr && arcs < least_degree_for_leads * std::max<std::uint64_t>(rows, 1))
      dataset_.drop_array(*leads_);
    pages_.finish(dataset_, prefix_, memory_bytes);
    return {arcs, world_.all_reduce(self_loops_), weights_ && weights_->has_negative(),
            world_.all_reduce(pages_.largest_degree(), Reduction::max),
            world_.all_reduce(pages_.hubs())};
  }

 private:
  struct Row {
    Vertex source;
    std::uint32_t first_arc;
  };

  struct Lane {
    Buffer<Vertex> targets;
    Buffer<Row> rows;
    Buffer<double> least;
    Buffer<double> sums;
  };

  struct Encoded {
    std::span<const Vertex> targets;
    std::span<const Row> rows;
    const double* least = nullptr;
    const double* sums = nullptr;
    std::uint64_t self_loops = 0;
  };

  Encoded encode(const Lane& lane, std::span<const Arc> arcs) const {
    const Codec codec = codec_;
    Vertex* const targets = lane.targets.data();
    Row* const rows = lane.rows.data();
    double* const least = lane.least.data();
    double* const sums = lane.sums.data();
    std::uint32_t count = 0;
    std::size_t row_count = 0;
    std::uint64_t self_loops = 0;
    for (std::size_t index = 0; index < arcs.size(); ++index) {
      const Arc& arc = arcs[index];
      if (index > 0 && codec.same_ends(arc, arcs[index - 1])) {
        if constexpr (Codec::weighted) sums[count - 1] += codec.weight(arc);
        continue;
      }
      // Written always and kept sometimes, since where a row ends is hard to predict.
      rows[row_count] = {codec.source(arc), count};
      row_count += index == 0 || codec.source(arc) != codec.source(arcs[index - 1]) ? 1 : 0;
      self_loops += codec.source(arc) == codec.target(arc) ? 1 : 0;
      if constexpr (Codec::weighted) least[count] = sums[count] = codec.weight(arc);
      targets[count++] = codec.target(arc);
    }
    return {{targets, count}, {rows, row_count}, least, sums, self_loops};
  }

  void append_repeats(std::span<const Arc> repeats) {
    if (arcs_ == 0 || !codec_.same_ends(repeats[0], last_)) {
      const Vertex target = codec_.target(repeats[0]);
      const Row row{codec_.source(repeats[0]), 0};
      const double weight = codec_.weight(repeats[0]);
      append({{&target, 1}, {&row, 1}, &weight, &weight, row.source == target ? 1U : 0U});
      repeats = repeats.subspan(1);
    }
    if (!Codec::weighted) return;
    for (const Arc& arc : repeats) {
      open_sum_ += codec_.weight(arc);
    }
  }

  void append(const Encoded& encoded) {
    const std::size_t count = encoded.targets.size();
    if (count == 0) return;
    for (const Row& row : encoded.rows) {
      if (row.source >= rows_) pages_.start_list(row.source, arcs_ + row.first_arc);
      rows_ = row.source + std::uint64_t{1};
    }
    pages_.append(encoded.targets);
    if (leads_ != nullptr) append_leads(encoded);
    if constexpr (Codec::weighted) {
      write_open_weight();
      weights_->append({encoded.least, count - 1}, {encoded.sums, count - 1});
      open_least_ = encoded.least[count - 1];
      open_sum_ = encoded.sums[count - 1];
    }
    arcs_ += count;
    self_loops_ += encoded.self_loops;
  }

  void append_leads(const Encoded& encoded) {
    for (std::size_t row = 0; row < encoded.rows.size(); ++row) {
      const std::uint64_t source = encoded.rows[row].source;
      pad_leads_before(source);
      const std::size_t end =
          row + 1 < encoded.rows.size() ? encoded.rows[row + 1].first_arc : encoded.targets.size();
      for (std::size_t arc = encoded.rows[row].first_arc;
           arc < end && leads_written_ < (source + 1) * leads_per_vertex; ++arc, ++leads_written_) {
        leads_->push(encoded.targets[arc]);
      }
    }
  }

  void pad_leads_before(std::uint64_t vertex) {
    for (; leads_written_ < vertex * leads_per_vertex; ++leads_written_) {
      leads_->push(static_cast<Vertex>(leads_written_ / leads_per_vertex));
    }
  }

  void write_open_weight() {
    if (weights_ && arcs_ > 0) weights_->append({&open_least_, 1}, {&open_sum_, 1});
  }

  Codec codec_;
  World& world_;
  store::ArraySink& dataset_;
  std::string prefix_;
  Range own_;
  PageWriter<Vertex> pages_;
  store::ArrayWriter* leads_ = nullptr;
  std::uint64_t leads_written_;
  std::optional<WeightWriter> weights_;
  std::vector<Lane> lanes_;
  /// The vertices up to the last that has arcs.
  std::uint64_t rows_ = 0;
  std::uint64_t arcs_ = 0;
  std::uint64_t self_loops_ = 0;
  Arc last_{};
  /// Of the last arc, which the next piece may repeat.
  double open_least_ = 0;
  double open_sum_ = 0;
};

enum class Ends { out, in, both };

template <class Codec>
void add_arcs(Codec codec, KeySorter<typename Codec::Arc>& sorter, unsigned lane,
              const EdgeBlock& batch, Ends direction) {
  const std::uint64_t* ends = batch.ids.data();
  const std::size_t count = batch.ids.size() / 2;
  const bool has_weights = Codec::weighted && !batch.weights.empty();
  const auto arc_from = [&](std::size_t end) {
    return codec.make(ends[end], ends[end ^ 1], has_weights ? batch.weights[end / 2] : 1);
  };
  if (direction != Ends::in) {
    sorter.add(lane, count, [&](std::size_t edge) { return arc_from(2 * edge); });
  }
  if (direction == Ends::out) return;
  // An undirected self-loop is one arc, which has been added.
  for (std::size_t first = 0, last = 0; first < count; first = ++last) {
    while (last < count && (direction == Ends::in || ends[2 * last] != ends[2 * last + 1])) {
      ++last;
    }
    sorter.add(lane, last - first,
               [&](std::size_t edge) { return arc_from(2 * (first + edge) + 1); });
  }
}

std::vector<std::uint64_t> sources_among(std::span<const std::uint64_t> ends, Ends direction) {
  std::vector<std::uint64_t> sources;
  for (std::size_t end = direction == Ends::in ? 1 : 0; end < ends.size();
       end += direction == Ends::both ? 1 : 2) {
    sources.push_back(ends[end]);
  }
  return sources;
}

template <class Codec>
AdjacencyCounts write_as(Codec codec, const Workspace& space, const EdgeSpool& edges,
                         Numbering& numbering, const AdjacencyOptions& options,
                         store::ArraySink& dataset) {
  using Arc = typename Codec::Arc;
  const auto sample = sample_edges(space, edges, numbering, options.spooled_edges);
  const auto write = [&](Ends direction) {
    const std::string prefix = direction == Ends::in ? "in" : "out";
    const std::string what = direction == Ends::both ? "edges" : prefix + "-edges";
    const Partition sources =
        divide_sources(space.world, sources_among(sample, direction), numbering.vertices());
    std::vector<Arc> splitters;
    for (unsigned rank = 1; rank < space.world.size(); ++rank) {
      splitters.push_back(codec.least_from(sources.of(rank).first));
    }
    KeySorter<Arc> sorter(space, space.plan.work_bytes - numbering.memory_bytes(),
                          std::move(splitters));
    using enum EdgeSpool::Afterwards;
    edges.replay("sorting " + what, direction == Ends::out ? keep : release,
                 [&](unsigned lane, const EdgeBlock& batch) {
                   if (!batch.has_edges) return;
                   numbering.translate(lane, batch);
                   add_arcs(codec, sorter, lane, batch, direction);
                 });
    RowWriter<Codec> rows(codec, space, dataset, prefix, options.duplicates, sources,
                          sorter.finish());
    sorter.merge(
        space.plan.merge_bytes() - numbering.memory_bytes(), "merging " + what,
        [&](unsigned lane, std::span<Arc> piece, Turn turn) { rows.consume(lane, piece, turn); });
    return rows.finish(space.plan.work_bytes - numbering.memory_bytes());
  };
  if (options.directed) {
    const AdjacencyCounts out = write(Ends::out);
    AdjacencyCounts counts = write(Ends::in);
    counts.largest_degree = std::max(counts.largest_degree, out.largest_degree);
    counts.hubs = std::max(counts.hubs, out.hubs);
    return counts;
  }
  AdjacencyCounts counts = write(Ends::both);
  counts.edges = (counts.edges + counts.self_loops) / 2;
  return counts;
}

}  // namespace

AdjacencyCounts write_adjacency(const Workspace& space, const EdgeSpool& edges,
                                Numbering& numbering, const AdjacencyOptions& options,
                                store::ArraySink& dataset) {
  const auto write = [&](auto codec) {
    return write_as(codec, space, edges, numbering, options, dataset);
  };
  if (options.wide_vertices) {
    return options.weighted ? write(ArcCodec<std::uint64_t, true>())
                            : write(ArcCodec<std::uint64_t, false>());
  }
  if (!options.weighted) return write(ArcCodec<std::uint32_t, false>());
  const auto vertex_bits = static_cast<unsigned>(std::bit_width(numbering.vertices()));
  if (options.whole_weight_bits && 2 * vertex_bits + *options.whole_weight_bits <= 64)
    return write(PackedArcCodec{vertex_bits, *options.whole_weight_bits});
  return write(ArcCodec<std::uint32_t, true>());
}

}  // namespace oarlock::graph
