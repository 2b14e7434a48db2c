// Each rank bisects the stored offsets for the start of its own part.
#include "graph/engine/partition.hpp"

#include <algorithm>
#include <ranges>

#include "base/units.hpp"

namespace oarlock::graph {

std::uint64_t arcs_before(const GraphDataset& graph, Direction direction, std::uint64_t vertex) {
  const auto offsets = graph.array(direction, "offsets");
  std::uint64_t offset = 0;
  offsets->file().read_at(offsets->offset_of(vertex),
                          std::as_writable_bytes(std::span(&offset, 1)));
  return std::min(offset, graph.arcs());
}

Partition balance_arcs(Job& job, std::optional<Direction> direction) {
  const std::uint64_t vertices = job.graph.info().vertices;
  const unsigned rank = job.world.rank();
  const auto arcs_below = [&](std::uint64_t group) {
    const auto in = [&](Direction way) {
      return arcs_before(job.graph, direction.value_or(way), group * vertex_alignment);
    };
    return (in(Direction::out) + in(Direction::in)) / 2;
  };

  std::vector<std::size_t> bounds(job.world.size() + 1);
  if (rank > 0) {
    const auto groups = std::views::iota(std::uint64_t{0}, vertices / vertex_alignment);
    const std::uint64_t wanted = job.graph.arcs() / job.world.size() * rank;
    const auto group = std::ranges::lower_bound(groups, wanted, {}, arcs_below) - groups.begin();
    bounds[rank] = static_cast<std::uint64_t>(group) * vertex_alignment;
  }
  job.world.all_reduce(bounds);
  bounds.back() = vertices;
  std::ranges::sort(bounds);
  return Partition::from_bounds(job.world, std::move(bounds));
}

}  // namespace oarlock::graph
