// Loads and checks the index.
#include "graph/storage/page_index.hpp"

#include "base/units.hpp"
#include "store/block_reader.hpp"

namespace oarlock::graph {

PageIndex::PageIndex(const GraphDataset& graph, Direction direction,
                     const store::ReadQueueFactory& open_queue) {
  const auto file = graph.array(direction, "index");
  const std::uint64_t bytes = file->end_offset() - file->offset_of(0);
  memory_ = Pages(round_up(bytes, store::direct_alignment));
  {
    // Direct reads need memory that a forked child lacks, and the index must outlive a fork.
    const Pages piece = Pages::for_direct_reads(std::min<std::uint64_t>(memory_.size(), mebibyte));
    for (std::uint64_t at = 0; at < bytes; at += piece.size()) {
      const std::size_t count = std::min(piece.size(), memory_.size() - at);
      store::read_blocks(*file, file->offset_of(0) + at, {piece.data(), count}, open_queue);
      std::copy_n(piece.data(), count, memory_.data() + at);
    }
  }
  entries_ = {reinterpret_cast<const PageEntry*>(memory_.data()), bytes / sizeof(PageEntry)};

  const std::uint64_t vertices = graph.info().vertices;
  const auto is_wrong = [&](const PageEntry& entry, const PageEntry& next) {
    return !entry.can_precede(next, vertices);
  };
  if (std::ranges::adjacent_find(entries_, is_wrong) != entries_.end() ||
      entries_[0].first_arc != 0 || entries_.back().first_arc != graph.arcs() ||
      entries_.back().vertices != vertices << 16U) {
    graph.dataset().throw_damaged("its index is out of order");
  }

  while (vertices >> shift_ > pages() / 8) {
    ++shift_;
  }
  firsts_.resize((vertices >> shift_) + 2);
  std::uint64_t page = 0;
  for (std::uint64_t at = 0; at < firsts_.size(); ++at) {
    while (page < pages() && entries_[page].end_vertex() <= at << shift_) {
      ++page;
    }
    firsts_[at] = page;
  }
}

Range PageIndex::pages_of(Range vertices) const {
  if (vertices.empty()) return {};
  const auto starts_within = [&](const PageEntry& entry) {
    return entry.first_vertex() < vertices.last;
  };
  return {page_of(vertices.first),
          std::ranges::partition_point(entries_.first(pages()), starts_within) - entries_.begin()};
}

std::uint64_t PageIndex::estimate_degree(std::uint64_t vertex) const {
  std::uint64_t arcs = 0;
  for (const PageEntry* at = &entries_[page_of(vertex)]; at->first_vertex() <= vertex; ++at) {
    const auto own = static_cast<std::uint32_t>(at[1].first_arc - at->first_arc);
    const auto count = static_cast<std::uint32_t>(at->vertex_count());
    arcs += (own + count / 2) / count;
  }
  return arcs;
}

}  // namespace oarlock::graph
