// The sets are a forest in which a parent is never above its child, so a root is the lowest vertex
// of its tree. Each rank joins its own arcs in a forest of its own, and the forests are merged up a
// binomial tree. Between calls every rank has the same forest, and each vertex points at its root.
#include "oarlock/graph/disjoint_sets.hpp"

#include <map>
#include <random>

#include "graph/engine/leads.hpp"

namespace oarlock::graph {
namespace {

using detail::load_relaxed;
using detail::store_relaxed;

/// A concurrent union-find. Every value that a parent ever has is an ancestor, so stale reads and
/// racing shortcuts do no harm, and relaxed order is enough.
template <class V>
class UnionFind {
 public:
  explicit UnionFind(V* parents) : parents_(parents) {}

  V parent(V vertex) const { return load_relaxed(parents_[vertex]); }

  /// Splits the path on the way.
  V root(V vertex) const {
    V above = parent(vertex);
    for (V higher = parent(above); higher != above; higher = parent(above)) {
      store_relaxed(parents_[vertex], higher);
      vertex = above;
      above = higher;
    }
    return above;
  }

  void join(V one, V other) const {
    V above_one = parent(one);
    const V above_other = parent(other);
    if (above_one == above_other) return;
    // A root may hang below any lower vertex, which cannot be in its own tree.
    if (above_one == one && above_other < one &&
        std::atomic_ref(parents_[one])
            .compare_exchange_strong(above_one, above_other, std::memory_order_relaxed)) {
      return;
    }
    while ((one = root(one)) != (other = root(other))) {
      V high = std::max(one, other);
      if (std::atomic_ref(parents_[high])
              .compare_exchange_strong(high, std::min(one, other), std::memory_order_relaxed)) {
        return;
      }
    }
  }

  /// Points `vertex` at its root, while nobody joins. It writes no other vertex's parent, since
  /// that could undo another worker's flattening.
  void flatten(V vertex) const {
    V above = parent(vertex);
    for (V higher = parent(above); higher != above; higher = parent(above)) {
      store_relaxed(parents_[vertex], above = higher);
    }
  }

 private:
  V* parents_;
};

/// The parents of all vertices, with their type.
template <class V>
class Parents {
 public:
  Parents(Engine& engine, void* parents)
      : engine_(engine),
        job_(engine.job()),
        labels_(static_cast<V*>(parents), engine.vertices()),
        forest_(labels_.data()) {}

  void plant() {
    for_each_vertex([labels = labels_.data()](V vertex) { labels[vertex] = vertex; });
  }

  void join_first_edges() {
    visit_leads(engine_, [&](std::uint64_t first, std::span<const std::byte> bytes) {
      join_leads(static_cast<V>(first),
                 {reinterpret_cast<const V*>(bytes.data()), bytes.size() / sizeof(V)});
    });
    settle();
  }

  /// Joins the arcs of those of the vertices, about `expected`, that have more than `joined`.
  void join_edges(const Frontier& vertices, std::uint64_t expected, std::uint64_t joined) {
    const Bits members = vertices.subset() != nullptr ? vertices.subset()->bits() : Bits();
    const auto side = [&](Direction direction) -> Adjacency& {
      return engine_.arcs({direction, Weights::ignored}, Pattern::chosen_vertices, true);
    };
    bool any_joined = join_side(members, expected, side(Direction::out), joined);
    if (job_.graph.info().directed)
      any_joined |= join_side(members, expected, side(Direction::in), 0);
    if (any_joined || job_.world.size() > 1) settle();
  }

  /// Returns an estimate of how many of them are not alone.
  std::uint64_t list_outside_largest(VertexSubset& outside) {
    if (labels_.empty()) return 0;
    const auto [largest, joined] = guess_largest();
    if (joined == 0 && is_connected()) return 0;
    const auto is_outside = [labels = labels_.data(), label = largest](std::uint64_t vertex) {
      return labels[vertex] != label;
    };
    parallel_for(job_.team, words_of(engine_.own()),
                 [&, bits = outside.fill_bitmap()](std::size_t word) {
                   bits.words[word] = bits_where(word * 64, labels_.size(), is_outside);
                 },
                 {.grain = 8, .name = "find outside"});
    return joined;
  }

 private:
  template <class Body>
  void for_each_vertex(const Body& body) {
    detail::for_each_member(job_.team, {labels_.size()}, [body](unsigned, std::uint64_t vertex) {
      body(static_cast<V>(vertex));
    });
  }

  void join_leads(V vertex, std::span<const V> leads) const {
    constexpr std::size_t leads_ahead = 32;
    const UnionFind<V> forest = forest_;
    const V* const labels = labels_.data();
    for (std::size_t at = 0; at < leads.size(); at += leads_per_vertex, ++vertex) {
      for (std::size_t lead = at; lead < at + leads_per_vertex; ++lead) {
        if (lead + leads_ahead < leads.size())
          __builtin_prefetch(labels + leads[lead + leads_ahead]);
        forest.join(vertex, leads[lead]);
      }
    }
  }

  bool is_connected() const {
    if (labels_[labels_.size() - 1] != 0) return false;
    return parallel_reduce(job_.team, labels_.size(), V{0},
                           [labels = labels_.data()](std::size_t at) { return labels[at]; },
                           std::bit_or(), {.name = "find others"}) == 0;
  }

  /// Returns whether there was any arc to join.
  bool join_side(Bits members, std::uint64_t expected, Adjacency& side, std::uint64_t joined) {
    const auto wanted = [&](std::uint64_t first) {
      const std::uint64_t word = members.words != nullptr ? members.words[first / 64] : ~0ULL;
      return side.with_more_arcs(word, first, joined);
    };
    Progress progress(job_.console, "joining", side.own().size());
    std::atomic<bool> any_wanted = false;
    const auto select = [&](std::uint64_t begin, std::uint64_t end, std::uint64_t* list) {
      const std::size_t count = list_bits(begin, end, list, wanted);
      if (count > 0) any_wanted.store(true, std::memory_order_relaxed);
      progress.advance(end - begin);
      return count;
    };
    const auto join = [&](unsigned, const ArcBlock& block) {
      const UnionFind<V> forest = forest_;
      block.for_each_vertex<V>([forest, block](std::uint64_t vertex) {
        for (const V target : block.targets_of<V>(vertex)) {
          forest.join(static_cast<V>(vertex), target);
        }
      });
    };
    side.visit_selected(expected, select, join);
    return any_wanted;
  }

  /// Gives all ranks the union of their forests, with every vertex pointing at its root.
  void settle() {
    World& world = job_.world;
    for (unsigned step = 1; step < world.size() && world.rank() % step == 0; step *= 2) {
      if (world.rank() % (2 * step) != 0) {
        send_forest(world.rank() - step);
      } else if (world.rank() + step < world.size()) {
        receive_forest(world.rank() + step);
      }
    }
    if (world.rank() == 0) {
      for_each_vertex([forest = forest_](V vertex) { forest.flatten(vertex); });
    }
    world.broadcast(labels_, 0);
  }

  static constexpr std::uint64_t message_vertices = mebibyte / sizeof(V);

  void send_forest(unsigned to) {
    for (std::uint64_t first = 0; first < labels_.size(); first += message_vertices) {
      const std::uint64_t count = std::min(message_vertices, labels_.size() - first);
      job_.world.send(labels_.subspan(first, count), to);
    }
  }

  void receive_forest(unsigned from) {
    std::vector<V> parents;
    for (std::uint64_t first = 0; first < labels_.size(); first += message_vertices) {
      parents.resize(std::min(message_vertices, labels_.size() - first));
      job_.world.receive(std::span(parents), from);
      const auto join = [&](Chunk chunk) {
        for (const std::size_t at : chunk) {
          forest_.join(static_cast<V>(first + at), parents[at]);
        }
      };
      parallel_for(job_.team, parents.size(), join, {.grain = 64, .name = "join received"});
    }
  }

  /// The commonest label in a sample, which is the same on every rank, and an estimate of how many
  /// vertices with another label have neighbours.
  std::pair<V, std::uint64_t> guess_largest() const {
    constexpr std::uint64_t samples = 1024;
    std::mt19937_64 random;
    std::map<V, std::uint64_t> counts;
    std::uint64_t joined = 0;
    for (std::uint64_t sample = 0; sample < samples; ++sample) {
      const std::uint64_t vertex = random() % labels_.size();
      ++counts[labels_[vertex]];
      joined += labels_[vertex] != vertex ? 1 : 0;
    }
    const auto [label, count] =
        *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    return {label, (joined - std::min(joined, count)) * labels_.size() / samples};
  }

  Engine& engine_;
  Job& job_;
  std::span<V> labels_;
  UnionFind<V> forest_;
};

/// Counts inside `labels`, which it restores, so that it takes no memory.
template <class V>
DisjointSets::Sizes measure_components(std::span<V> labels, Team& team) {
  // Each other member adds one to its root's label. Members are above their root, so the sum stays
  // a vertex number, and a root is still told by a label that is not below it.
  const auto count_members = [&](Chunk chunk) {
    V root = 0;
    V members = 0;
    for (const std::size_t vertex : chunk) {
      const V label = load_relaxed(labels[vertex]);
      if ((label != root) & (label < vertex)) {
        std::atomic_ref(labels[root])
            .fetch_add(std::exchange(members, 0), std::memory_order_relaxed);
        root = label;
      }
      members += label < vertex ? 1 : 0;
    }
    std::atomic_ref(labels[root]).fetch_add(members, std::memory_order_relaxed);
  };
  parallel_for(team, labels.size(), count_members, {.grain = 64, .name = "count members"});

  const auto measure = [&](Chunk chunk, DisjointSets::Sizes& seen) {
    DisjointSets::Sizes sizes = seen;
    for (const std::size_t vertex : chunk) {
      const V label = std::min(labels[vertex], static_cast<V>(vertex));
      sizes.sets += label == vertex ? 1 : 0;
      sizes.largest = std::max<std::uint64_t>(sizes.largest, labels[vertex] - label + 1);
      labels[vertex] = label;
    }
    seen = sizes;
  };
  const auto combine = [](DisjointSets::Sizes one, DisjointSets::Sizes other) {
    return DisjointSets::Sizes{one.sets + other.sets, std::max(one.largest, other.largest)};
  };
  return parallel_reduce(team, labels.size(), DisjointSets::Sizes(), measure, combine,
                         {.name = "measure components"});
}

template <class Work>
void with_parents(Engine& engine, void* parents, const Work& work) {
  engine.arc_types(Weights::ignored).dispatch<false>([&]<class V, class>() {
    work(Parents<V>(engine, parents));
  });
}

}  // namespace
}  // namespace oarlock::graph

namespace oarlock {

DisjointSets::DisjointSets(graph::Engine& engine, std::shared_ptr<void> parents)
    : engine_(&engine), parents_(std::move(parents)), joined_outside_(engine.vertices()) {}

DisjointSets::DisjointSets(Graph& graph)
    : DisjointSets(graph.engine(),
                   graph.engine().allocate(graph.vertices() * graph.engine().vertex_bytes())) {
  graph::with_parents(*engine_, parents_.get(), [](auto parents) { parents.plant(); });
}

void DisjointSets::join_first_edges() {
  graph::with_parents(*engine_, parents_.get(), [](auto parents) { parents.join_first_edges(); });
  has_first_edges_ = true;
}

void DisjointSets::join_edges(const Frontier& vertices) {
  if (vertices.empty()) return;
  graph::with_parents(*engine_, parents_.get(), [&](auto parents) {
    parents.join_edges(vertices, std::min(vertices.size(), joined_outside_),
                       has_first_edges_ ? graph::leads_per_vertex : 0);
  });
}

Frontier DisjointSets::outside_largest() {
  detail::SubsetHandle outside = engine_->new_subset();
  graph::with_parents(*engine_, parents_.get(), [&](auto parents) {
    const std::uint64_t joined = parents.list_outside_largest(*outside);
    if (has_first_edges_) joined_outside_ = joined;
  });
  return detail::to_frontier(*engine_, std::move(outside));
}

DisjointSets::Sizes DisjointSets::sizes() const {
  Sizes sizes;
  engine_->arc_types(Weights::ignored).dispatch<false>([&]<class V, class>() {
    const std::span labels(static_cast<V*>(parents_.get()), engine_->vertices());
    sizes = graph::measure_components(labels, engine_->job().team);
  });
  return sizes;
}

Vertex DisjointSets::root(Vertex vertex) const {
  const auto at = static_cast<std::uint64_t>(vertex);
  if (engine_->vertex_bytes() == sizeof(Vertex))
    return Vertex(static_cast<const std::uint64_t*>(parents_.get())[at]);
  return Vertex(static_cast<const std::uint32_t*>(parents_.get())[at]);
}

detail::VertexValues DisjointSets::values() const {
  const std::uint64_t vertices = engine_->vertices();
  if (engine_->vertex_bytes() == sizeof(Vertex))
    return detail::SetRoots<std::uint64_t>{
        {static_cast<const std::uint64_t*>(parents_.get()), vertices}};
  return detail::SetRoots<std::uint32_t>{
      {static_cast<const std::uint32_t*>(parents_.get()), vertices}};
}

}  // namespace oarlock
