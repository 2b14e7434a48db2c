// Each rank bisects the stored index for the start of its own part. All counts here are of groups
// of `vertex_alignment` vertices.
#include "graph/engine/ranks/partition.hpp"

#include <algorithm>
#include <ranges>

#include "base/text/units.hpp"
#include "graph/storage/pages/page_index.hpp"

namespace oarlock::graph {
namespace {

/// The work at a vertex, in arcs.
constexpr std::uint64_t arcs_per_vertex = 2;

std::uint64_t arcs_below(const GraphContext& context, std::optional<Direction> direction,
                         std::uint64_t group) {
  const std::uint64_t vertex = std::min(group * vertex_alignment, context.graph.info().vertices);
  const auto in = [&](Direction way) { return estimate_arcs_below(context.graph, way, vertex); };
  if (direction || !context.graph.info().directed) return in(direction.value_or(Direction::out));
  return (in(Direction::out) + in(Direction::in)) / 2;
}

/// Collective. For each rank, the least count up to its `most` whose `work_of` is enough for the
/// ranks before it. Rank 0's is 0, and one more 0 follows.
template <class WorkOf>
std::vector<std::size_t> bisect_together(World& world, std::uint64_t most, std::uint64_t all_work,
                                         const WorkOf& work_of) {
  std::vector<std::size_t> counts(world.size() + 1);
  if (world.rank() > 0) {
    const auto all = std::views::iota(std::uint64_t{0}, most);
    const std::uint64_t wanted = all_work / world.size() * world.rank();
    counts[world.rank()] =
        static_cast<std::size_t>(std::ranges::lower_bound(all, wanted, {}, work_of) - all.begin());
  }
  world.all_reduce(counts);
  return counts;
}

}  // namespace

Partition balance_arcs(GraphContext& context, std::optional<Direction> direction,
                       std::uint64_t most_vertices) {
  const std::uint64_t vertices = context.graph.info().vertices;
  const std::uint64_t groups = divide_up(vertices, vertex_alignment);
  const unsigned ranks = context.world.size();
  constexpr std::uint64_t group_work = arcs_per_vertex * vertex_alignment;
  std::vector<std::size_t> bounds = bisect_together(
      context.world, groups, context.graph.arcs() + groups * group_work, [&](std::uint64_t group) {
        return arcs_below(context, direction, group) + group * group_work;
      });
  const std::uint64_t longest =
      std::max(most_vertices / vertex_alignment, divide_up(groups, ranks));
  for (unsigned rank = 1; rank <= ranks; ++rank) {
    const std::uint64_t left_over = groups - std::min(groups, (ranks - rank) * longest);
    bounds[rank] =
        std::min(std::max({bounds[rank], bounds[rank - 1], left_over}), bounds[rank - 1] + longest);
  }
  for (std::size_t& bound : bounds) {
    bound = std::min(bound * vertex_alignment, vertices);
  }
  return Partition::from_bounds(context.world, std::move(bounds));
}

std::uint64_t VertexPartition::even_share(std::uint64_t vertices, unsigned ranks) {
  return std::min(vertices, (divide_up(vertices, vertex_alignment * ranks) + 1) * vertex_alignment);
}

VertexPartition::VertexPartition(GraphContext& context, std::optional<Direction> direction,
                                 std::uint64_t most_vertices)
    : end_of_arcs_(context.graph.info().vertices) {
  if (context.world.size() > 1) {
    end_of_arcs_ = std::max(end_of_lists(context.graph, Direction::out),
                            end_of_lists(context.graph, Direction::in));
  }
  if (context.world.size() > 1 && context.graph.info().order == VertexOrder::degree) {
    deal_from_both_ends(context, direction);
    return;
  }
  const Partition runs = balance_arcs(context, direction, most_vertices);
  for (unsigned rank = 0; rank < context.world.size(); ++rank) {
    add_run(context, {Bits::words_for(runs.of(rank).first), Bits::words_for(runs.of(rank).last)},
            rank);
  }
}

VertexPartition::VertexPartition(const GraphContext& context)
    : end_of_arcs_(context.graph.info().vertices) {
  const auto start_of = [&](unsigned rank) {
    return even_start(end_of_arcs_, rank, context.world.size()) / vertex_alignment;
  };
  for (unsigned rank = 0; rank < context.world.size(); ++rank) {
    add_run(context, {start_of(rank), start_of(rank + 1)}, rank);
  }
}

void VertexPartition::deal_from_both_ends(GraphContext& context,
                                          std::optional<Direction> direction) {
  const unsigned ranks = context.world.size();
  const std::uint64_t with_arcs =
      context.world.all_reduce(Bits::words_for(end_of_arcs_), Reduction::max);
  const auto taken_before = [&](unsigned rank) { return with_arcs * rank / ranks; };
  // How many of the groups of the ranks before each one come from the front.
  const std::uint64_t taken = taken_before(context.world.rank());
  std::vector<std::size_t> fronts =
      bisect_together(context.world, taken, context.graph.arcs(), [&](std::uint64_t front) {
        return arcs_below(context, direction, front) + context.graph.arcs() -
               arcs_below(context, direction, with_arcs - (taken - front));
      });
  fronts.back() = with_arcs;
  for (unsigned rank = 0; rank < ranks; ++rank) {
    fronts[rank + 1] = std::clamp(fronts[rank + 1], fronts[rank],
                                  fronts[rank] + taken_before(rank + 1) - taken_before(rank));
    add_run(context, {fronts[rank], fronts[rank + 1]}, rank);
  }
  const auto back_before = [&](unsigned rank) {
    return with_arcs - (taken_before(rank) - fronts[rank]);
  };
  for (unsigned rank = ranks; rank-- > 0;) {
    add_run(context, {back_before(rank + 1), back_before(rank)}, rank);
  }
  const std::uint64_t isolated = Bits::words_for(context.graph.info().vertices) - with_arcs;
  for (unsigned rank = 0; rank < ranks; ++rank) {
    add_run(context,
            {with_arcs + isolated * rank / ranks, with_arcs + isolated * (rank + 1) / ranks}, rank);
  }
}

void VertexPartition::add_run(const GraphContext& context, Range groups, unsigned rank) {
  if (groups.empty()) return;
  starts_.push_back(groups.first * vertex_alignment);
  owners_.push_back(rank);
  if (rank != context.world.rank()) return;
  const auto at =
      static_cast<std::size_t>(std::ranges::find_if(own_.runs, &Range::empty) - own_.runs.begin());
  own_words_.runs.at(at) = groups;
  own_.runs.at(at) = {starts_.back(),
                      std::min(groups.last * vertex_alignment, context.graph.info().vertices)};
}

}  // namespace oarlock::graph
