// Each rank bisects the stored index for the start of its own part.
#include "graph/engine/partition.hpp"

#include <algorithm>
#include <ranges>

#include "base/units.hpp"
#include "graph/storage/arc_page.hpp"

namespace oarlock::graph {

std::uint64_t arcs_before(const GraphDataset& graph, Direction direction, std::uint64_t vertex) {
  const auto index = graph.array(direction, "index");
  const auto entry_of = [&](std::uint64_t page) {
    PageEntry entry{};
    index->file().read_at(index->offset_of(0) + page * sizeof(entry),
                          std::as_writable_bytes(std::span(&entry, 1)));
    return entry;
  };
  const auto pages = std::views::iota(std::uint64_t{0}, graph.pages(direction));
  const auto later = std::ranges::partition_point(
      pages, [&](std::uint64_t page) { return entry_of(page).first_vertex() < vertex; });
  return std::min(entry_of(static_cast<std::uint64_t>(later - pages.begin())).first_arc,
                  graph.arcs());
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
