// Writes one direction's sorted lists into a dataset: their pages, first targets and weights.
#pragma once

#include "graph/import/write/page_writer.hpp"
#include "graph/import/write/weight_writer.hpp"

namespace oarlock::graph {

/// Of one direction, on all ranks.
struct ListCounts {
  std::uint64_t arcs = 0;
  std::uint64_t self_loops = 0;
  bool has_negative_weight = false;
  std::uint64_t largest_degree = 0;
  std::uint64_t hubs = 0;
  DegreeCounts degrees;
};

/// Sets what `info` says of the edges. `in` is ignored unless the graph is directed.
inline void describe_lists(const ListCounts& out, const ListCounts& in, GraphInfo& info) {
  info.edges = info.directed ? out.arcs : (out.arcs + out.self_loops) / 2;
  info.self_loops = out.self_loops;
  info.largest_degree = std::max(out.largest_degree, info.directed ? in.largest_degree : 0);
  info.hubs = std::max(out.hubs, info.directed ? in.hubs : 0);
  info.out_degrees = out.degrees;
  info.in_degrees = info.directed ? in.degrees : DegreeCounts();
  if (!out.has_negative_weight) info.negative_weight_at.clear();
}

/// For one thread at a time.
template <class V>
class ListWriter {
 public:
  /// Collective. This rank will get at most `most_arcs`, from its run of `sources`. `prefix` is
  /// "out" or "in", and `duplicates` is set if the arcs have weights.
  ListWriter(const ImportResources& space, store::ArraySink& dataset, const std::string& prefix,
             std::optional<Duplicates> duplicates, const Partition& sources,
             std::uint64_t most_arcs)
      : world_(space.world),
        dataset_(dataset),
        prefix_(prefix),
        own_(sources.own()),
        pages_(space, sources.total(), most_arcs),
        first_targets_written_(own_.first * first_targets_per_vertex) {
    if (prefix == "out" &&
        world_.all_reduce(most_arcs) >= least_degree_for_first_targets / 3 * sources.total()) {
      first_targets_ = &dataset.add_array("out_leads", sizeof(V) == 8 ? "u8" : "u4");
      first_targets_->set_columns(first_targets_per_vertex);
    }
    if (duplicates) weights_.emplace(dataset, prefix, *duplicates);
  }

  std::uint64_t arcs() const { return arcs_; }

  /// The arcs of `lists` count from the first of `targets`. The first list may have begun earlier.
  void append(std::span<const ListStart> lists, std::span<const V> targets,
              std::uint64_t self_loops) {
    for (const ListStart& list : lists) {
      if (list.vertex >= rows_) pages_.start_list(list.vertex, arcs_ + list.first_arc);
      rows_ = list.vertex + 1;
    }
    pages_.append(targets);
    if (first_targets_ != nullptr) append_first_targets(lists, targets);
    arcs_ += targets.size();
    self_loops_ += self_loops;
  }

  /// As WeightWriter::append(), for the arcs in their order.
  void append_weights(std::span<const double> least, std::span<const double> sums) {
    weights_->append(least, sums);
  }

  /// Collective.
  ListCounts finish(std::uint64_t memory_bytes) {
    if (weights_) weights_->agree(world_);
    const std::uint64_t rows = world_.all_reduce(rows_, Reduction::max);
    const std::uint64_t arcs = world_.all_reduce(arcs_);
    if (first_targets_ != nullptr) pad_first_targets_before(std::min(rows, own_.last));
    if (first_targets_ != nullptr &&
        arcs < least_degree_for_first_targets * std::max<std::uint64_t>(rows, 1))
      dataset_.drop_array(*first_targets_);
    pages_.finish(dataset_, prefix_, memory_bytes);
    DegreeCounts degrees(pages_.lists_by_length().begin() + 1, pages_.lists_by_length().end());
    world_.all_reduce(degrees);
    const std::uint64_t largest = world_.all_reduce(pages_.largest_degree(), Reduction::max);
    degrees.resize(std::bit_width(largest));
    return {arcs,    world_.all_reduce(self_loops_),   weights_ && weights_->has_negative(),
            largest, world_.all_reduce(pages_.hubs()), std::move(degrees)};
  }

 private:
  /// With fewer arcs for each vertex, reading all the pages costs little more than the first
  /// targets would.
  static constexpr std::uint64_t least_degree_for_first_targets = 24;

  void append_first_targets(std::span<const ListStart> lists, std::span<const V> targets) {
    for (std::size_t row = 0; row < lists.size(); ++row) {
      const std::uint64_t source = lists[row].vertex;
      pad_first_targets_before(source);
      const std::size_t end = row + 1 < lists.size() ? lists[row + 1].first_arc : targets.size();
      for (std::size_t arc = lists[row].first_arc;
           arc < end && first_targets_written_ < (source + 1) * first_targets_per_vertex;
           ++arc, ++first_targets_written_) {
        first_targets_->push(targets[arc]);
      }
    }
  }

  void pad_first_targets_before(std::uint64_t vertex) {
    for (; first_targets_written_ < vertex * first_targets_per_vertex; ++first_targets_written_) {
      first_targets_->push(static_cast<V>(first_targets_written_ / first_targets_per_vertex));
    }
  }

  World& world_;
  store::ArraySink& dataset_;
  std::string prefix_;
  Range own_;
  PageWriter<V> pages_;
  store::ArrayWriter* first_targets_ = nullptr;
  std::uint64_t first_targets_written_;
  std::optional<WeightWriter> weights_;
  /// The vertices up to the last that has arcs.
  std::uint64_t rows_ = 0;
  std::uint64_t arcs_ = 0;
  std::uint64_t self_loops_ = 0;
};

}  // namespace oarlock::graph
