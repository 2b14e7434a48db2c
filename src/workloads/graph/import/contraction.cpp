// Boruvka's contraction, with edges drawn at random in each round. Every cluster joins a neighbour,
// and since parallel edges stay apart, mostly one with which it has a long border. So clusters are
// compact at every scale, and numbering the leaves of their tree in order keeps each together.
//
// It only ever streams the edges, and in a mesh about half of them fall inside clusters each round.
#include "graph/import/contraction.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>

#include "base/scramble.hpp"

namespace oarlock::graph {
namespace {

constexpr std::uint32_t no_parent = ~std::uint32_t{0};

class Contraction {
 public:
  Contraction(const Workspace& space, std::uint64_t vertices) : space_(space), choices_(vertices) {}

  /// The first round's edges are the graph's.
  void choose_among(const EdgeSpool& edges, Numbering& places) {
    edges.replay("clustering", EdgeSpool::Afterwards::keep,
                 [&](unsigned lane, const EdgeBlock& batch) {
                   if (!batch.has_edges) return;
                   places.translate(lane, batch);
                   for (std::size_t end = 0; end < batch.ids.size(); end += 2) {
                     offer(batch.ids[end], batch.ids[end + 1], name_of(batch, end));
                   }
                 });
  }

  /// Joins every cluster with its choice, and returns the edges between the new ones. `places` is
  /// null for edges that an earlier call returned.
  std::unique_ptr<EdgeSpool> contract(const EdgeSpool& edges, Numbering* places) {
    join_choices();
    auto next = std::make_unique<EdgeSpool>(space_);
    const std::uint32_t* const parents = parents_.back().data();
    edges_left_ = 0;
    const auto visit = [&](unsigned lane, const EdgeBlock& batch) {
      if (!batch.has_edges) return;
      if (places != nullptr) places->translate(lane, batch);
      // An edge's name travels in the place of its weight.
      std::array<double, EdgeBlock::most_ids / 2> names;
      std::size_t kept = 0;
      for (std::size_t end = 0; end < batch.ids.size(); end += 2) {
        const std::uint32_t one = parents[batch.ids[end]];
        const std::uint32_t other = parents[batch.ids[end + 1]];
        names[kept] = places != nullptr ? name_of(batch, end) : batch.weights[end / 2];
        batch.ids[2 * kept] = one;
        batch.ids[2 * kept + 1] = other;
        kept += one != other ? 1 : 0;
      }
      for (std::size_t edge = 0; edge < kept; ++edge) {
        offer(batch.ids[2 * edge], batch.ids[2 * edge + 1],
              static_cast<std::uint32_t>(names[edge]));
      }
      next->add(lane, batch.ids.first(2 * kept), std::span(names).first(kept), true);
      if (next->blocks_in_chain(lane) >= 16) next->end_chain(lane);
      edges_left_.fetch_add(kept, std::memory_order_relaxed);
    };
    using enum EdgeSpool::Afterwards;
    edges.replay("clustering", places != nullptr ? keep : release, visit);
    next->close();
    return next;
  }

  std::uint64_t edges_left() const { return edges_left_; }

  /// A cluster without a parent is a whole component. The larger levels' come first, so that
  /// isolated vertices are last.
  Buffer<std::uint32_t> number_leaves() && {
    Buffer<std::uint32_t> above(choices_.size());
    choices_ = {};
    std::vector<Buffer<std::uint32_t>> sizes(parents_.size() + 1);
    const auto size_of = [&](std::size_t level, std::size_t cluster) {
      return level == 0 ? 1 : sizes[level][cluster];
    };
    for (std::size_t level = 0; level < parents_.size(); ++level) {
      sizes[level + 1] = Buffer<std::uint32_t>(
          level + 1 < parents_.size() ? parents_[level + 1].size() : above.size());
      for (std::size_t cluster = 0; cluster < parents_[level].size(); ++cluster) {
        const std::uint32_t parent = parents_[level][cluster];
        if (parent != no_parent) sizes[level + 1][parent] += size_of(level, cluster);
      }
    }
    std::uint32_t next = 0;
    for (std::size_t cluster = 0; cluster < above.size(); ++cluster) {
      above[cluster] = std::exchange(next, next + sizes.back()[cluster]);
    }
    for (std::size_t level = parents_.size(); level-- > 0;) {
      Buffer<std::uint32_t> starts = std::move(parents_[level]);
      for (std::size_t cluster = 0; cluster < starts.size(); ++cluster) {
        std::uint32_t& free = starts[cluster] == no_parent ? next : above[starts[cluster]];
        starts[cluster] = std::exchange(free, free + size_of(level, cluster));
      }
      above = std::move(starts);
    }
    return above;
  }

 private:
  /// The same from either end.
  static std::uint32_t name_of(const EdgeBlock& batch, std::size_t end) {
    const auto [low, high] = std::minmax(batch.ids[end], batch.ids[end + 1]);
    return static_cast<std::uint32_t>(mix_bits(low << 32U | high));
  }

  /// Each end keeps its edge of highest draw, and among equals the highest neighbour, so that
  /// choices form no cycle but pairs.
  void offer(std::uint64_t one, std::uint64_t other, std::uint32_t name) {
    if (one == other) return;
    const std::uint64_t draw = (mix_bits(parents_.size() << 32U | name) | 1U) << 32U;
    for (const auto& [from, to] : {std::pair(one, other), std::pair(other, one)}) {
      const std::atomic_ref choice(choices_[from]);
      for (std::uint64_t held = choice.load(std::memory_order_relaxed);
           held < (draw | to) &&
           !choice.compare_exchange_weak(held, draw | to, std::memory_order_relaxed);) {
      }
    }
  }

  void join_choices() {
    Buffer<std::uint32_t> parents(choices_.size());
    std::ranges::fill(parents, no_parent);
    const auto chosen = [&](std::uint32_t cluster) {
      return static_cast<std::uint32_t>(choices_[cluster]);
    };
    std::uint32_t count = 0;
    for (std::uint32_t cluster = 0; cluster < parents.size(); ++cluster) {
      if (choices_[cluster] == 0) continue;
      std::uint32_t root = cluster;
      while (parents[root] == no_parent && chosen(chosen(root)) != root) {
        root = chosen(root);
      }
      if (parents[root] == no_parent) parents[root] = parents[chosen(root)] = count++;
      for (std::uint32_t at = cluster; at != root; at = chosen(at)) {
        parents[at] = parents[root];
      }
    }
    parents_.push_back(std::move(parents));
    choices_ = {};
    choices_ = Buffer<std::uint64_t>(count);
  }

  const Workspace& space_;
  /// For each cluster of the last level, a draw above a neighbour, or 0 if it has none.
  Buffer<std::uint64_t> choices_;
  /// For each level.
  std::vector<Buffer<std::uint32_t>> parents_;
  std::atomic<std::uint64_t> edges_left_ = 0;
};

}  // namespace

Buffer<std::uint32_t> number_by_contraction(const Workspace& space, const EdgeSpool& edges,
                                            Numbering& places, std::uint64_t edge_count) {
  Contraction contraction(space, places.vertices());
  contraction.choose_among(edges, places);
  auto left = contraction.contract(edges, &places);
  for (unsigned rounds = 1; contraction.edges_left() > 0; ++rounds) {
    // After these rounds a cluster has about 12 and 150 vertices.
    const std::uint64_t most_percent = rounds >= 4 ? 55 : rounds >= 2 ? 85 : 100;
    if (edge_count > 0 && 100 * contraction.edges_left() > most_percent * edge_count) return {};
    left = contraction.contract(*left, nullptr);
  }
  return std::move(contraction).number_leaves();
}

}  // namespace oarlock::graph
