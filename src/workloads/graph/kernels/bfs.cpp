// Direction-optimising breadth-first search (Beamer, Asanovic and Patterson, SC 2012).
//
// Between steps, every rank holds the same levels, visited set and frontier. A small frontier
// pushes along its out-arcs. A large one is found from the other side: each unvisited vertex looks
// for a visited in-neighbour, which can only be in the frontier, and stops at the first.
#include "graph/kernels/bfs.hpp"

#include "graph/engine/adjacency.hpp"
#include "graph/engine/vertex_sets.hpp"
#include "ranks/exchange.hpp"

namespace oarlock::graph {
namespace {

template <class V>
class Search {
 public:
  explicit Search(Job& job)
      : job_(job),
        vertices_(job.graph.info().vertices),
        edges_(job),
        levels_(vertices_),
        visited_(Bits::words_for(vertices_)),
        found_(Bits::words_for(vertices_)),
        frontier_(vertices_, job.workers.count()),
        next_(vertices_, job.workers.count()),
        unvisited_arcs_(job.graph.arcs()),
        largest_degree_(
            ranks::all_reduce(job.world, edges_.out().largest_degree(), ranks::Reduction::max)) {}

  Buffer<V> run(V source) && {
    Progress progress(job_.console, "bfs", vertices_);
    claim(0, source);
    for (unvisited_ = vertices_; !next_.items().empty();) {
      frontier_.clear();
      frontier_.swap(next_);
      const std::span<V> frontier = frontier_.items();
      progress.advance(frontier.size());
      unvisited_ -= frontier.size();
      ++level_;
      if (should_pull(frontier)) {
        pull();
      } else {
        push(frontier);
      }
    }
    return std::move(levels_);
  }

 private:
  void claim(unsigned worker, V vertex) {
    if (!Bits(visited_).claim(vertex)) return;
    levels_[vertex] = level_;
    next_.add(worker, vertex);
  }

  bool should_pull(std::span<const V> frontier) {
    // In memory, a pull stops early in most lists. From storage it still reads most of their lines.
    const bool on_storage = any_rank_on_storage_;
    const double arcs_pulled_per_arc_pushed = on_storage ? 3 : 15;
    const auto worth_pulling = [&](double frontier_arcs, std::uint64_t other_arcs) {
      return frontier_arcs * arcs_pulled_per_arc_pushed > static_cast<double>(other_arcs) &&
             frontier_arcs > static_cast<double>(vertices_) / 32;
    };
    if (!worth_pulling(static_cast<double>(frontier.size()) * static_cast<double>(largest_degree_),
                       0)) {
      return false;
    }
    const Adjacency<V>& out = edges_.out();
    std::atomic<std::uint64_t> own_arcs = 0;
    job_.workers.for_chunks(frontier.size(), 8192, [&](unsigned, auto begin, auto end) {
      std::uint64_t sum = 0;
      for (const V vertex : frontier.subspan(begin, end - begin)) {
        if (out.part().owns(vertex)) sum += out.degree(vertex);
      }
      own_arcs += sum;
    });
    const auto arcs = ranks::all_reduce(job_.world, own_arcs.load(), ranks::Reduction::sum);
    unvisited_arcs_ -= arcs;
    return worth_pulling(static_cast<double>(arcs), unvisited_arcs_);
  }

  void push(std::span<V> frontier) {
    edges_.out().visit_listed(frontier, [&](unsigned worker, const ArcBlock<V>& block) {
      const Bits visited(visited_);
      block.for_each_vertex([&](V vertex) {
        for (const V target : block.targets_of(vertex)) {
          if (!visited.test(target)) claim(worker, target);
        }
      });
    });
    const std::span<const V> own = next_.items();
    ranks::exchange<V>(
        job_.world, own.size(), [&](std::uint64_t at) { return own[at]; },
        [&](std::span<const V> theirs) {
          job_.workers.for_chunks(theirs.size(), 4096, [&](unsigned worker, auto begin, auto end) {
            for (const V vertex : theirs.subspan(begin, end - begin)) {
              claim(worker, vertex);
            }
          });
        });
  }

  void pull() {
    Adjacency<V>& in = edges_.in();
    const auto unvisited = [&](std::uint64_t begin, std::uint64_t end, V* list) {
      return list_bits(begin, end, list, [&](std::uint64_t first) {
        found_[first / 64] = 0;
        return in.with_more_arcs(~visited_[first / 64], first, 0);
      });
    };
    in.visit_selected(unvisited_, unvisited, [&](unsigned, const ArcBlock<V>& block) {
      const Bits visited(visited_);
      std::uint64_t* const found = found_.data();
      block.for_each_vertex([&](V vertex) {
        for (const V neighbour : block.targets_of(vertex)) {
          if (visited.test(neighbour)) {
            found[vertex / 64] |= std::uint64_t{1} << (vertex % 64);
            break;
          }
        }
      });
    });

    std::vector<std::uint64_t> word_bounds = in.part().bounds;
    std::ranges::transform(word_bounds, word_bounds.begin(), Bits::words_for);
    ranks::all_gather(job_.world, found_.span(), word_bounds);
    job_.workers.for_chunks(found_.size(), 1024, [&](unsigned worker, auto begin, auto end) {
      for (std::uint64_t word = begin; word < end; ++word) {
        visited_[word] |= found_[word];
        for_each_bit(found_[word], word * 64, [&](std::uint64_t vertex) {
          levels_[vertex] = level_;
          next_.add(worker, static_cast<V>(vertex));
        });
      }
    });
  }

  Job& job_;
  std::uint64_t vertices_;
  BothDirections<V> edges_;
  Buffer<V> levels_;
  Buffer<std::uint64_t> visited_;
  Buffer<std::uint64_t> found_;
  VertexList<V> frontier_;
  VertexList<V> next_;
  V level_ = 1;
  std::uint64_t unvisited_ = 0;
  /// An upper bound: the arcs of small frontiers are not counted off.
  std::uint64_t unvisited_arcs_;
  std::uint64_t largest_degree_;
  bool any_rank_on_storage_ =
      ranks::all_reduce(job_.world, std::uint64_t{edges_.in().is_on_storage()},
                        ranks::Reduction::max) != 0;
};

}  // namespace

template <class V>
Buffer<V> breadth_first_levels(Job& job, V source) {
  return Search<V>(job).run(source);
}

template Buffer<std::uint32_t> breadth_first_levels(Job&, std::uint32_t);
template Buffer<std::uint64_t> breadth_first_levels(Job&, std::uint64_t);

std::uint64_t breadth_first_bytes(const Graph& graph) {
  const std::uint64_t vertices = graph.info().vertices;
  const std::uint64_t one_each = vertices * graph.vertex_bytes();
  // No vertex is in two frontiers, so the two lists together touch one entry a vertex, and up to a
  // huge page each beyond it.
  return 2 * one_each + std::min(one_each, 4 * mebibyte) + 2 * divide_up(vertices, 8);
}

}  // namespace oarlock::graph
