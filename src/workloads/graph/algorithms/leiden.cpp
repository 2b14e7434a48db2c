// Communities of high modularity, by the Leiden method (Traag, Waltman and van Eck, 2019).
//
// A level moves vertices between communities, cuts each community into groups, and contracts those
// into the vertices of the next level. A vertex joins only a group that it has an edge to and that
// nobody leaves, so every group is connected. The last level's groups are the result.
//
// Vertices decide in seeded batches, each from the state before it, and weights are whole numbers.
// The result therefore does not depend on the threads, the ranks or the budget.
#include <oarlock/graph.hpp>

#include <cmath>

namespace oarlock::graph {
namespace {

using Numbers = ReplicatedArray<std::uint32_t>;
using Totals = ReplicatedArray<std::int64_t>;
constexpr std::uint32_t no_group = LabelTally::no_group;
/// A graph with fewer gets more rounds and iterations, which take no time to speak of.
constexpr std::uint64_t small_graph_edges = 100'000;

std::uint64_t mix(std::uint64_t value) {
  value = (value ^ value >> 31U) * 0x9e3779b97f4a7c15U;
  return (value ^ value >> 29U) * 0xbf58476d1ce4e5b9U;
}

void add_to(std::int64_t& total, std::int64_t amount) {
  std::atomic_ref(total).fetch_add(amount, std::memory_order_relaxed);
}

/// Deals the vertices into 8 windows of 32 batches. Fewer batches lose modularity, since too many
/// vertices then join the same small community at once. The batches of a window have the same
/// stripes of consecutive vertices, so that beyond memory their edges are read once for all of
/// them.
class Batches {
 public:
  Batches(const Graph& graph, std::uint64_t seed)
      : seed_(mix(seed)), is_small_(graph.vertices() < 1024) {
    const std::uint64_t for_reads = 8192 * graph.vertices() / (graph.edges() + 1);
    stripe_bits_ = std::bit_width(std::min(for_reads, graph.vertices() / 1024) / 2);
  }

  bool are_together(Vertex v, Vertex other) const {
    return batch_in_window(v) == batch_in_window(other) && window_of(v) == window_of(other);
  }

  template <class Visit>
  void for_each(const Frontier& vertices, const Visit& visit) const {
    split(
        vertices, 8, [&](Vertex v) { return window_of(v); },
        [&](const Frontier& window) {
          split(
              window, is_small_ ? 1 : 4, [&](Vertex v) { return batch_in_window(v) / 8; },
              [&](const Frontier& some) {
                split(some, 8, [&](Vertex v) { return batch_in_window(v) % 8; }, visit);
              });
        });
  }

 private:
  unsigned window_of(Vertex v) const {
    return mix((static_cast<std::uint64_t>(v) >> stripe_bits_) + seed_) >> 61U;
  }
  unsigned batch_in_window(Vertex v) const {
    return mix(static_cast<std::uint64_t>(v) - seed_) >> (is_small_ ? 61U : 59U);
  }

  template <class PartOf, class Visit>
  static void split(const Frontier& vertices, unsigned parts, const PartOf& part_of,
                    const Visit& visit) {
    std::uint64_t left = vertices.size();
    for (unsigned part = 0; part < parts && left > 0; ++part) {
      const Frontier some = vertex_filter(vertices, [&](Vertex v) { return part_of(v) == part; });
      left -= some.size();
      if (!some.empty()) visit(some);
    }
  }

  std::uint64_t seed_;
  /// It has only 8 batches in a window.
  bool is_small_;
  std::uint64_t stripe_bits_;
};

struct Objective {
  /// The sum of all degrees, and the resolution over that.
  double total;
  double penalty;
  /// Counts the batchings so far.
  std::uint64_t seed;
};

/// A community or a group is named by the number of a vertex.
struct Level {
  explicit Level(Graph& of) : graph(of), degrees(of), communities(of) {}

  std::unique_ptr<Graph> owned;
  Graph& graph;
  /// With the edges inside the vertex.
  Totals degrees;
  Numbers communities;
};

/// Moves vertices between labels.
class Mover {
 public:
  Mover(Level& level, LabelTally& tally, Objective& objective)
      : level_(level),
        tally_(tally),
        objective_(objective),
        totals_(level.graph),
        choices_(level.graph) {}

  /// Until a round gains little. Returns what all have gained, in modularity.
  double move_vertices() {
    Graph& graph = level_.graph;
    Numbers& labels = level_.communities;
    add_up(labels);
    Frontier active = with_edges();
    const double least_part = graph.edges() < small_graph_edges ? 1e-4 : 0.005;
    double gained = 0;
    for (unsigned round = 0; round < 32 && !active.empty(); ++round) {
      VertexSet moved(graph);
      Batches(graph, objective_.seed++).for_each(active, [&](const Frontier& batch) {
        tally_.map(batch, labels, [&](Vertex v, const Tally& tally) {
          choices_[v] = choose(v, labels[v], tally, [](Vertex) { return true; });
        });
        moved.insert(apply(batch, labels));
      });
      const auto gain_of = [&](Vertex v) { return static_cast<std::int64_t>(choices_[v].gain); };
      const double round_gain =
          2 * static_cast<double>(vertex_reduce(active, gain_of)) / objective_.total;
      gained += round_gain;
      if (round_gain < least_part * std::max(gained, 0.01)) break;
      VertexSet neighbours(graph);
      active =
          edge_map(vertex_filter(active, [&](Vertex v) { return moved.contains(v); }), neighbours);
    }
    return gained;
  }

  /// Each vertex that is still alone joins the best group in its community.
  Numbers form_groups() {
    Numbers groups(level_.graph);
    replica_map(level_.graph, [&](Vertex v) { groups[v] = static_cast<std::uint32_t>(v); });
    add_up(groups);
    const auto is_alone = [&](Vertex v) {
      return Vertex(groups[v]) == v && totals_[v] == level_.degrees[v];
    };
    const Batches batches(level_.graph, objective_.seed++);
    batches.for_each(with_edges(), [&](const Frontier& all) {
      const Frontier batch = vertex_filter(all, is_alone);
      tally_.map(batch, groups, [&](Vertex v, const Tally& tally) {
        const auto may_join = [&](Vertex group) {
          return level_.communities[group] == level_.communities[v] &&
                 !(is_alone(group) && batches.are_together(v, group));
        };
        choices_[v] = choose(v, groups[v], tally, may_join);
      });
      apply(batch, groups);
    });
    return groups;
  }

 private:
  struct Choice {
    std::uint32_t label;
    float gain;
  };

  Frontier with_edges() const {
    return vertex_filter(level_.graph.all(), [&](Vertex v) { return level_.degrees[v] > 0; });
  }

  void add_up(const Numbers& labels) {
    std::ranges::fill(totals_.values(), 0);
    for (std::size_t vertex = 0; vertex < labels.values().size(); ++vertex) {
      totals_.values()[labels.values()[vertex]] += level_.degrees.values()[vertex];
    }
  }

  /// The best label for `v`, and by how much it beats `own`. Ties go by a seeded order.
  template <class IsAllowed>
  Choice choose(Vertex v, std::uint32_t own, const Tally& tally,
                const IsAllowed& is_allowed) const {
    const double price = objective_.penalty * static_cast<double>(level_.degrees[v]);
    double staying = -price * static_cast<double>(totals_[Vertex(own)] - level_.degrees[v]);
    // Its own number is a label with which it would be alone, unless others have it.
    std::uint32_t best = totals_[v] == 0 ? static_cast<std::uint32_t>(v) : own;
    double best_gain = totals_[v] == 0 ? 0 : -HUGE_VAL;
    const auto order_of = [&](std::uint32_t label) { return mix(label + objective_.seed); };
    for (const LabelWeight& each : tally.labels) {
      const auto weight = static_cast<double>(each.weight);
      if (each.label == own) staying += weight;
      if (each.label == own || weight < best_gain) continue;
      const double gain = weight - price * static_cast<double>(totals_[Vertex(each.label)]);
      if (gain < best_gain || (gain == best_gain && order_of(each.label) > order_of(best)) ||
          !is_allowed(Vertex(each.label))) {
        continue;
      }
      best = each.label;
      best_gain = gain;
    }
    return best_gain > staying ? Choice{best, static_cast<float>(best_gain - staying)}
                               : Choice{own, 0};
  }

  /// Returns the vertices that have moved.
  Frontier apply(const Frontier& batch, Numbers& labels) {
    Frontier moved = vertex_filter(batch, [&](Vertex v) { return choices_[v].label != labels[v]; });
    broadcast_map(
        moved, [&](Vertex v) { return choices_[v].label; },
        [&](Vertex v, std::uint32_t label) {
          add_to(totals_[Vertex(std::exchange(labels[v], label))], -level_.degrees[v]);
          add_to(totals_[Vertex(label)], level_.degrees[v]);
        });
    return moved;
  }

  Level& level_;
  LabelTally& tally_;
  Objective& objective_;
  /// Of the degrees, for each label.
  Totals totals_;
  VertexArray<Choice> choices_;
};

/// Numbers the groups from 0 in the order of their names, but for the vertices without edges.
std::uint32_t number_groups(const Level& level, Numbers& groups) {
  Numbers numbers(level.graph);
  std::uint32_t count = 0;
  for (std::size_t vertex = 0; vertex < groups.values().size(); ++vertex) {
    const bool is_founder = groups.values()[vertex] == vertex && level.degrees.values()[vertex] > 0;
    numbers.values()[vertex] = is_founder ? count++ : no_group;
  }
  replica_map(level.graph, [&](Vertex v) { groups[v] = numbers[Vertex(groups[v])]; });
  return count;
}

/// Gives each key the first label that is offered for it.
class FirstLabels {
 public:
  explicit FirstLabels(Graph& graph) : firsts_(graph) {}

  std::uint32_t of(std::uint32_t key, std::uint32_t offered) {
    std::uint32_t& first = firsts_.values()[key];
    if (first == 0) first = offered + 1;
    return first - 1;
  }

 private:
  Numbers firsts_;
};

std::unique_ptr<Level> contract(Level& level, LabelTally& tally, const Numbers& groups,
                                std::uint32_t count) {
  std::unique_ptr<Graph> graph = tally.contract(groups, count);
  auto next = std::make_unique<Level>(*graph);
  next->owned = std::move(graph);
  FirstLabels labels(level.graph);
  for (std::size_t vertex = 0; vertex < groups.values().size(); ++vertex) {
    const std::uint32_t group = groups.values()[vertex];
    if (group == no_group) continue;
    next->degrees.values()[group] += level.degrees.values()[vertex];
    next->communities.values()[group] = labels.of(level.communities.values()[vertex], group);
  }
  return next;
}

/// Improves the communities of `first` through all levels, and returns the gain. If the first
/// level's moves gain less than `least_gain`, it takes them back and returns 0.
double improve(Level& first, WholeWeights weights, Objective& objective, double least_gain) {
  std::optional<Numbers> before(first.graph);
  std::ranges::copy(first.communities.values(), before->values().begin());
  // For each vertex of the first level, its vertex in the current one.
  std::optional<Numbers> ancestors;
  std::unique_ptr<Level> coarse;
  double gained = 0;
  for (unsigned idle = 0; idle < 3;) {
    Level& level = coarse ? *coarse : first;
    std::unique_ptr<Level> next;
    {
      LabelTally tally(level.graph, coarse ? WholeWeights{Weights::strengths} : weights);
      std::optional<Mover> mover(std::in_place, level, tally, objective);
      gained += mover->move_vertices();
      if (before && gained < least_gain) {
        first.communities = std::move(*before);
        return 0;
      }
      before.reset();
      Numbers groups = mover->form_groups();
      mover.reset();
      const std::uint32_t count = number_groups(level, groups);
      first.graph.advance_progress();
      // Two that belong together may have been in one batch, so it takes a few tries to be sure.
      if (coarse && count == level.graph.vertices()) {
        ++idle;
        continue;
      }
      idle = 0;
      next = contract(level, tally, groups, count);
      if (!ancestors) {
        ancestors = std::move(groups);
      } else {
        replica_map(first.graph, [&](Vertex v) {
          if ((*ancestors)[v] != no_group) (*ancestors)[v] = groups[Vertex((*ancestors)[v])];
        });
      }
    }
    coarse = std::move(next);
  }
  FirstLabels labels(coarse->graph);
  for (std::uint32_t vertex = 0; vertex < first.graph.vertices(); ++vertex) {
    const std::uint32_t ancestor = ancestors->values()[vertex];
    first.communities.values()[vertex] =
        ancestor == no_group ? vertex : labels.of(ancestor, vertex);
  }
  return gained;
}

double modularity_of(Level& level, WholeWeights weights, const Objective& objective) {
  if (objective.total == 0) return 0;
  VertexArray<std::int64_t> inside(level.graph);
  LabelTally(level.graph, weights)
      .map(level.graph.all(), level.communities, [&](Vertex v, const Tally& tally) {
        const auto own = std::ranges::find(tally.labels, level.communities[v], &LabelWeight::label);
        inside[v] = 2 * tally.loop + (own != tally.labels.end() ? own->weight : 0);
      });
  Totals totals(level.graph);
  replica_map(level.graph,
              [&](Vertex v) { add_to(totals[Vertex(level.communities[v])], level.degrees[v]); });
  double expected = 0;
  for (const std::int64_t total : totals.values()) {
    expected += objective.penalty * static_cast<double>(total) * static_cast<double>(total);
  }
  const std::int64_t found = vertex_reduce(level.graph.all(), [&](Vertex v) { return inside[v]; });
  return (static_cast<double>(found) - expected) / objective.total;
}

/// Returns their total.
double find_degrees(Level& level, WholeWeights weights) {
  VertexArray<std::int64_t> own(level.graph);
  // All labels are still 0.
  LabelTally(level.graph, weights)
      .map(level.graph.all(), level.communities, [&](Vertex v, const Tally& tally) {
        own[v] = 2 * tally.loop + (tally.labels.empty() ? 0 : tally.labels[0].weight);
      });
  const auto degree_of = [&](Vertex v) { return own[v]; };
  broadcast_map(level.graph.all(), degree_of,
                [&](Vertex v, std::int64_t degree) { level.degrees[v] = degree; });
  return static_cast<double>(vertex_reduce(level.graph.all(), degree_of));
}

AlgorithmResult find_communities(Graph& graph, const Arguments& arguments) {
  using Keep = UndirectedView::Keep;
  const UndirectedView view(graph,
                            arguments.contains("unweighted") ? Keep::nothing : Keep::strengths);
  const WholeWeights weights = whole_weights(graph, view.weights());
  Level first(graph);
  const double total = find_degrees(first, weights);
  Objective objective{total, arguments.real("resolution").value_or(1) / total,
                      mix(arguments.number("seed").value_or(1))};
  replica_map(graph, [&](Vertex v) { first.communities[v] = static_cast<std::uint32_t>(v); });

  const auto iterations = arguments.number("iterations");
  const bool is_small = graph.edges() < small_graph_edges;
  graph.start_own_progress("leiden, level");
  double gained = 0;
  for (auto left = iterations.value_or(is_small ? 10 : 2); left > 0 && total > 0; --left) {
    gained += improve(first, weights, objective, iterations || is_small ? 0 : gained / 2000);
  }

  const double modularity = modularity_of(first, weights, objective);
  VertexArray<std::uint32_t> keys(graph);
  vertex_map(graph.all(), [&](Vertex v) { keys[v] = first.communities[v]; });
  Groups groups = name_groups(graph, std::move(keys));
  return {std::move(groups.labels), {{"communities", groups.count}, {"modularity", modularity}}};
}

Footprint leiden_footprint(const Arguments& arguments, bool is_weighted) {
  const bool weighs =
      arguments.contains("weighted") || (is_weighted && !arguments.contains("unweighted"));
  // Three levels may exist at once, and no contraction need make a graph smaller.
  return {.value_bytes = 20,
          .frontiers = 16,
          .vertex_sets = 2,
          .replicated_bytes = 48,
          .longest_list_bytes = LabelTally::bytes_per_edge,
          .fixed_bytes = LabelTally::contraction_bytes,
          .is_undirected = true,
          .is_narrow = true,
          .weights = weighs ? Weights::strengths : Weights::ignored};
}

}  // namespace

Algorithm describe_leiden() {
  using Kind = AlgorithmOption::Kind;
  return {
      .name = "leiden",
      .summary = "Find communities of high modularity",
      .example = "friends.csv --resolution 1.5 --output communities.tsv",
      .options = {{.name = "resolution",
                   .kind = Kind::real,
                   .help = "A higher one gives smaller communities (default: 1)",
                   .below = 1e100},
                  {"seed", Kind::count, "The seed of the order of the vertices (default: 1)"},
                  {.name = "iterations",
                   .kind = Kind::count,
                   .help =
                       "Go through all levels N times (default: up to 2, and 10 for a small graph)",
                   .most = 1'000'000,
                   .least = 1},
                  {"weighted", Kind::flag,
                   "Refuse a graph without weights. They are used in any case."},
                  {.name = "unweighted", .help = "Ignore the weights", .excludes = {"weighted"}}},
      .value_name = "community",
      .values_are_ids = true,
      .footprint = leiden_footprint,
      .compute = find_communities};
}

}  // namespace oarlock::graph
