// Boruvka's contraction, with edges drawn at random in each round. Every cluster joins a neighbour,
// and since parallel edges stay apart, mostly one with which it has a long border. So clusters are
// compact at every scale, and numbering the leaves of their tree in order keeps each together.
//
// It only ever streams the edges, and in a mesh about half of them fall inside clusters each round.
// Ranks stream their own edges, and all keep the same clusters.
#include "graph/import/order/contraction.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>

#include "base/scramble.hpp"

namespace oarlock::graph {
namespace {

constexpr std::uint32_t no_parent = ~std::uint32_t{0};
/// Of a denser graph a sample is enough to find the neighbourhoods.
constexpr double most_edges_per_vertex = 4;

class Contraction {
 public:
  Contraction(const ImportResources& space, std::uint64_t vertices)
      : space_(space), choices_(vertices) {}

  /// The first round's edges: those of the graph whose name is below `name_limit`.
  std::unique_ptr<EdgeSpool> sample(const EdgeSpool& edges, Numbering& places,
                                    std::uint64_t name_limit) {
    return rewrite(edges, EdgeSpool::Afterwards::keep,
                   [&](unsigned shard, const EdgeBlock& batch, Names& names) {
                     places.translate(shard, batch);
                     for (std::size_t end = 0; end < batch.ids.size(); end += 2) {
                       const auto [low, high] = std::minmax(batch.ids[end], batch.ids[end + 1]);
                       const std::uint64_t name = mix_bits(low << 32U | high) >> 32U;
                       names[end / 2] = static_cast<double>(name);
                       if (name >= name_limit) batch.ids[end] = batch.ids[end + 1];
                     }
                   });
  }

  /// Joins every cluster with its choice, and returns the edges between the new ones.
  std::unique_ptr<EdgeSpool> contract(const EdgeSpool& edges) {
    join_choices();
    const std::uint32_t* const parents = parents_.back().data();
    return rewrite(edges, EdgeSpool::Afterwards::release,
                   [&](unsigned, const EdgeBlock& batch, Names& names) {
                     std::ranges::copy(batch.weights, names.begin());
                     for (std::uint64_t& end : batch.ids) {
                       end = parents[end];
                     }
                   });
  }

  std::uint64_t edges_left() const { return edges_left_; }
  /// Each has made one cluster of two.
  std::uint64_t joins() const { return joins_; }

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
  /// An edge's name is a hash of its first ends, and travels in the place of its weight.
  using Names = std::array<double, EdgeBlock::most_ids / 2>;

  /// `relabel` gives a batch its new ends and its names. Loops are then dropped, and the other
  /// edges offered to their ends.
  template <class Relabel>
  std::unique_ptr<EdgeSpool> rewrite(const EdgeSpool& edges, EdgeSpool::Afterwards afterwards,
                                     const Relabel& relabel) {
    auto next = std::make_unique<EdgeSpool>(space_);
    edges_left_ = 0;
    edges.replay("clustering", afterwards, [&](unsigned shard, const EdgeBlock& batch) {
      if (!batch.has_edges) return;
      Names names;
      relabel(shard, batch, names);
      const std::span<std::uint64_t> ends = batch.ids;
      std::size_t kept = 0;
      for (std::size_t end = 0; end < ends.size(); end += 2) {
        const bool is_loop = ends[end] == ends[end + 1];
        names[kept] = names[end / 2];
        ends[2 * kept] = ends[end];
        ends[2 * kept + 1] = ends[end + 1];
        kept += is_loop ? 0 : 1;
      }
      for (const std::uint64_t end : ends.first(2 * kept)) {
        __builtin_prefetch(&choices_[end], 1);
      }
      for (std::size_t edge = 0; edge < kept; ++edge) {
        offer(ends[2 * edge], ends[2 * edge + 1], static_cast<std::uint32_t>(names[edge]));
      }
      next->add(shard, ends.first(2 * kept), std::span(names).first(kept), true);
      if (next->blocks_in_chain(shard) >= 16) next->end_chain(shard);
      edges_left_.fetch_add(kept, std::memory_order_relaxed);
    });
    next->close();
    edges_left_ = space_.world.all_reduce(edges_left_.load());
    space_.world.all_reduce(choices_.span(), Reduction::max);
    return next;
  }

  /// Each end keeps its edge of highest draw, and among equals the highest neighbour, so that
  /// choices form no cycle but pairs.
  void offer(std::uint64_t one, std::uint64_t other, std::uint32_t name) {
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
      if (cluster + 16 < parents.size()) {
        __builtin_prefetch(&choices_[chosen(cluster + 16)]);
        __builtin_prefetch(&parents[chosen(cluster + 16)]);
      }
      if (choices_[cluster] == 0) continue;
      ++joins_;
      std::uint32_t root = cluster;
      while (parents[root] == no_parent && chosen(chosen(root)) != root) {
        root = chosen(root);
      }
      if (parents[root] == no_parent) parents[root] = parents[chosen(root)] = count++;
      for (std::uint32_t at = cluster; at != root; at = chosen(at)) {
        parents[at] = parents[root];
      }
    }
    joins_ -= count;
    parents_.push_back(std::move(parents));
    choices_ = {};
    choices_ = Buffer<std::uint64_t>(count);
  }

  const ImportResources& space_;
  /// For each cluster of the last level, a draw above a neighbour, or 0 if it has none.
  Buffer<std::uint64_t> choices_;
  /// For each level.
  std::vector<Buffer<std::uint32_t>> parents_;
  std::atomic<std::uint64_t> edges_left_ = 0;
  std::uint64_t joins_ = 0;
};

}  // namespace

Buffer<std::uint32_t> number_by_contraction(const ImportResources& space, const EdgeSpool& edges,
                                            Numbering& places, std::uint64_t edge_count,
                                            bool is_forced) {
  const std::uint64_t vertices = places.vertices();
  const double share =
      most_edges_per_vertex * static_cast<double>(vertices) / static_cast<double>(edge_count + 1);
  Contraction contraction(space, vertices);
  auto left =
      contraction.sample(edges, places, static_cast<std::uint64_t>(std::min(share, 1.0) * 0x1p32));
  const std::uint64_t sampled = contraction.edges_left();
  if (sampled == 0 && !is_forced) return {};
  for (unsigned round = 1; round == 1 || contraction.edges_left() > 0; ++round) {
    left = contraction.contract(*left);
    // After two rounds a cluster has about 12 vertices, and in any mesh of this density some
    // cycles. After four it has about 150, and most edges lie inside one.
    const std::uint64_t inside = sampled - contraction.edges_left();
    const bool is_random =
        round == 2 ? 4 * sampled > 7 * vertices && 100 * inside < 102 * contraction.joins()
                   : round == 4 && 100 * inside < 45 * sampled;
    if (is_random && !is_forced) return {};
  }
  return std::move(contraction).number_leaves();
}

}  // namespace oarlock::graph
