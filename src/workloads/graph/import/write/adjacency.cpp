// An arc is one integer key: its source, then its target, then its weight. Sorting the keys puts
// the repeats of an edge together with their weights ascending, so the first is the least, and
// their sum is taken in one order whatever the budget, the workers and the order of the source.
// Each rank gets the arcs of one run of sources, and so all the repeats of an edge.
#include "graph/import/write/adjacency.hpp"

#include <bit>

#include "graph/import/ranks/splitters.hpp"
#include "graph/import/sort/arc_codec.hpp"
#include "graph/import/sort/key_sorter.hpp"
#include "graph/import/write/list_writer.hpp"
#include "graph/storage/graph_info.hpp"

namespace oarlock::graph {
namespace {

/// Writes sorted arcs as compressed rows. The repeats of a piece's first arc may have begun in the
/// piece before, so they wait for its turn; the shard merges and encodes the rest beforehand.
template <class Codec>
class RowWriter {
 public:
  using Arc = typename Codec::Arc;
  using Vertex = typename Codec::Vertex;

  /// Collective. This rank will get `most_arcs`, with their repeats, from its run of `sources`.
  RowWriter(Codec codec, const ImportResources& space, store::ArraySink& dataset,
            const std::string& prefix, Duplicates duplicates, const Partition& sources,
            std::uint64_t most_arcs)
      : codec_(codec),
        lists_(space, dataset, prefix, Codec::weighted ? std::optional(duplicates) : std::nullopt,
               sources, most_arcs) {
    const MemoryPlan& plan = space.plan;
    static_assert(sizeof(Arc) + sizeof(Vertex) + 2 * sizeof(double) + sizeof(ListStart) <=
                  MemoryPlan::piece_bytes_per_item);
    for (unsigned shard = 0; shard < plan.shards; ++shard) {
      shards_.push_back({Buffer<Vertex>(plan.piece_items), Buffer<ListStart>(plan.piece_items),
                         Buffer<double>(Codec::weighted ? plan.piece_items : 0),
                         Buffer<double>(Codec::weighted ? plan.piece_items : 0)});
    }
  }

  void consume(unsigned shard, std::span<const Arc> piece, Turn turn) {
    const auto rest = std::ranges::find_if_not(
        piece, [&](const Arc& arc) { return codec_.same_ends(arc, piece[0]); });
    const Encoded encoded = encode(shards_[shard], {rest, piece.end()});
    turn.take([&] {
      append_repeats({piece.begin(), rest});
      append(encoded);
      last_ = piece.back();
    });
  }

  /// Collective.
  ListCounts finish(std::uint64_t memory_bytes) {
    write_open_weight();
    shards_.clear();
    return lists_.finish(memory_bytes);
  }

 private:
  struct Shard {
    Buffer<Vertex> targets;
    Buffer<ListStart> rows;
    Buffer<double> least;
    Buffer<double> sums;
  };

  struct Encoded {
    std::span<const Vertex> targets;
    std::span<const ListStart> rows;
    const double* least = nullptr;
    const double* sums = nullptr;
    std::uint64_t self_loops = 0;
  };

  Encoded encode(const Shard& shard, std::span<const Arc> arcs) const {
    const Codec codec = codec_;
    Vertex* const targets = shard.targets.data();
    ListStart* const rows = shard.rows.data();
    double* const least = shard.least.data();
    double* const sums = shard.sums.data();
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
    if (lists_.arcs() == 0 || !codec_.same_ends(repeats[0], last_)) {
      const Vertex target = codec_.target(repeats[0]);
      const ListStart row{codec_.source(repeats[0]), 0};
      const double weight = codec_.weight(repeats[0]);
      append({{&target, 1}, {&row, 1}, &weight, &weight, row.vertex == target ? 1U : 0U});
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
    if constexpr (Codec::weighted) {
      write_open_weight();
      lists_.append_weights({encoded.least, count - 1}, {encoded.sums, count - 1});
      open_least_ = encoded.least[count - 1];
      open_sum_ = encoded.sums[count - 1];
    }
    lists_.append(encoded.rows, encoded.targets, encoded.self_loops);
  }

  void write_open_weight() {
    if (Codec::weighted && lists_.arcs() > 0)
      lists_.append_weights({&open_least_, 1}, {&open_sum_, 1});
  }

  Codec codec_;
  ListWriter<Vertex> lists_;
  std::vector<Shard> shards_;
  Arc last_{};
  /// Of the last arc, which the next piece may repeat.
  double open_least_ = 0;
  double open_sum_ = 0;
};

enum class Ends { out, in, both };

template <class Codec>
void add_arcs(Codec codec, KeySorter<typename Codec::Arc>& sorter, unsigned shard,
              const EdgeBlock& batch, Ends direction) {
  const std::uint64_t* ends = batch.ids.data();
  const std::size_t count = batch.ids.size() / 2;
  const bool has_weights = Codec::weighted && !batch.weights.empty();
  const auto arc_from = [&](std::size_t end) {
    return codec.make(ends[end], ends[end ^ 1], has_weights ? batch.weights[end / 2] : 1);
  };
  if (direction != Ends::in) {
    sorter.add(shard, count, [&](std::size_t edge) { return arc_from(2 * edge); });
  }
  if (direction == Ends::out) return;
  // An undirected self-loop is one arc, which has been added.
  for (std::size_t first = 0, last = 0; first < count; first = ++last) {
    while (last < count && (direction == Ends::in || ends[2 * last] != ends[2 * last + 1])) {
      ++last;
    }
    sorter.add(shard, last - first,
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
void write_as(Codec codec, const ImportResources& space, const EdgeSpool& edges,
              Numbering& numbering, const AdjacencyOptions& options, store::ArraySink& dataset,
              GraphInfo& info) {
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
                 [&](unsigned shard, const EdgeBlock& batch) {
                   if (!batch.has_edges) return;
                   numbering.translate(shard, batch);
                   add_arcs(codec, sorter, shard, batch, direction);
                 });
    RowWriter<Codec> rows(codec, space, dataset, prefix, options.duplicates, sources,
                          sorter.finish());
    sorter.merge(
        space.plan.merge_bytes() - numbering.memory_bytes(), "merging " + what,
        [&](unsigned shard, std::span<Arc> piece, Turn turn) { rows.consume(shard, piece, turn); });
    return rows.finish(space.plan.work_bytes - numbering.memory_bytes());
  };
  const ListCounts out = write(options.directed ? Ends::out : Ends::both);
  describe_lists(out, options.directed ? write(Ends::in) : ListCounts(), info);
}

}  // namespace

void write_adjacency(const ImportResources& space, const EdgeSpool& edges, Numbering& numbering,
                     const AdjacencyOptions& options, store::ArraySink& dataset, GraphInfo& info) {
  const auto write = [&](auto codec) {
    return write_as(codec, space, edges, numbering, options, dataset, info);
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
