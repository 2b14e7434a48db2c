// Loads and checks the index.
#include "graph/storage/pages/page_index.hpp"

#include <ranges>

#include "base/text/units.hpp"
#include "store/io/block_reader.hpp"

namespace oarlock::graph {

namespace {

PageEntry peek_entry(const store::ArrayFile& index, std::uint64_t page) {
  PageEntry entry{};
  index.file().read_at(index.offset_of(0) + page * sizeof(entry),
                       std::as_writable_bytes(std::span(&entry, 1)));
  return entry;
}

}  // namespace

PagesAndArcs locate_pages(const GraphDataset& graph, Direction direction, Range vertices) {
  const std::uint64_t count = graph.pages(direction);
  if (vertices.size() == graph.info().vertices) return {count, graph.arcs()};
  const auto index = graph.array(direction, "index");
  const auto first_where = [&](const auto& holds) {
    const auto all = std::views::iota(std::uint64_t{0}, count);
    const auto fails = [&](std::uint64_t page) { return !holds(peek_entry(*index, page)); };
    return static_cast<std::uint64_t>(std::ranges::partition_point(all, fails) - all.begin());
  };
  const Range pages(
      first_where([&](const PageEntry& entry) { return entry.end_vertex() > vertices.first; }),
      first_where([&](const PageEntry& entry) { return entry.first_vertex() >= vertices.last; }));
  const auto first_arc = [&](std::uint64_t page) {
    return std::min(peek_entry(*index, page).first_arc, graph.arcs());
  };
  return {pages, {first_arc(pages.first), first_arc(pages.last)}};
}

std::uint64_t estimate_arcs_below(const GraphDataset& graph, Direction direction,
                                  std::uint64_t vertex) {
  const auto [pages, arcs] = locate_pages(graph, direction, {vertex, vertex});
  if (pages.empty() || arcs.empty()) return arcs.first;
  const PageEntry page = peek_entry(*graph.array(direction, "index"), pages.first);
  if (vertex <= page.first_vertex() || vertex >= page.end_vertex()) return arcs.first;
  return arcs.first + arcs.size() * (vertex - page.first_vertex()) / page.vertex_count();
}

std::vector<std::uint64_t> cut_lists(const GraphDataset& graph, Direction direction, Range vertices,
                                     std::uint64_t pages) {
  const Range all = locate_pages(graph, direction, vertices).pages;
  const auto index = graph.array(direction, "index");
  std::vector<std::uint64_t> cuts;
  for (std::uint64_t page = all.first + pages; page < all.last; page += pages) {
    const std::uint64_t vertex = peek_entry(*index, page).first_vertex();
    if (vertex > (cuts.empty() ? vertices.first : cuts.back()) && vertex < vertices.last)
      cuts.push_back(vertex);
  }
  return cuts;
}

std::uint64_t end_of_lists(const GraphDataset& graph, Direction direction) {
  const std::uint64_t pages = graph.pages(direction);
  if (pages == 0) return 0;
  return std::min(peek_entry(*graph.array(direction, "index"), pages - 1).end_vertex(),
                  graph.info().vertices);
}

PageIndex::PageIndex(const GraphDataset& graph, Direction direction,
                     const store::ReadQueueFactory& open_queue, Range vertices)
    : first_vertex_(vertices.first) {
  const auto file = graph.array(direction, "index");
  const Range wanted = locate_pages(graph, direction, vertices).pages;
  // The bisection has decided by the entries on both sides of each end, so those are verified too.
  constexpr std::uint64_t block_entries = store::direct_alignment / sizeof(PageEntry);
  const std::uint64_t first =
      (std::max<std::uint64_t>(wanted.first, 1) - 1) / block_entries * block_entries;
  const std::uint64_t count = wanted.last + 1 - first;
  memory_ = Pages(round_up(count * sizeof(PageEntry), store::direct_alignment));
  {
    // Direct reads need memory that a forked child lacks, and the index must outlive a fork.
    const Pages piece = Pages::for_direct_reads(std::min<std::uint64_t>(memory_.size(), mebibyte));
    for (std::uint64_t at = 0; at < memory_.size(); at += piece.size()) {
      const std::size_t bytes = std::min(piece.size(), memory_.size() - at);
      store::read_blocks(*file, file->offset_of(0) + first * sizeof(PageEntry) + at,
                         {piece.data(), bytes}, open_queue);
      std::copy_n(piece.data(), bytes, memory_.data() + at);
    }
  }
  const std::span loaded(reinterpret_cast<const PageEntry*>(memory_.data()), count);
  first_page_ = wanted.first;
  entries_ = loaded.subspan(first_page_ - first);

  const std::uint64_t all = graph.info().vertices;
  const auto is_wrong = [&](const PageEntry& entry, const PageEntry& next) {
    return !entry.can_precede(next, all);
  };
  const bool ends_well =
      wanted.last == graph.pages(direction)
          ? loaded.back().first_arc == graph.arcs() && loaded.back().vertices == all << 16U
          : loaded.back().first_arc <= graph.arcs();
  if (std::ranges::adjacent_find(loaded, is_wrong) != loaded.end() || !ends_well ||
      (first == 0 && loaded[0].first_arc != 0)) {
    graph.dataset().throw_damaged("its index is out of order");
  }

  while (vertices.size() >> shift_ > pages() / 8) {
    ++shift_;
  }
  firsts_.resize((vertices.size() >> shift_) + 2);
  std::uint64_t entry = 0;
  for (std::uint64_t at = 0; at < firsts_.size(); ++at) {
    while (entry < pages() && entries_[entry].end_vertex() <= first_vertex_ + (at << shift_)) {
      ++entry;
    }
    firsts_[at] = entry;
  }
}

Range PageIndex::pages_of(Range vertices) const {
  if (vertices.empty()) return {first_page_, first_page_};
  const auto starts_within = [&](const PageEntry& entry) {
    return entry.first_vertex() < vertices.last;
  };
  const auto later = std::ranges::partition_point(entries_.first(pages()), starts_within);
  return {page_of(vertices.first), first_page_ + (later - entries_.begin())};
}

std::uint64_t PageIndex::estimate_degree(std::uint64_t vertex) const {
  std::uint64_t arcs = 0;
  for (const PageEntry* at = &(*this)[page_of(vertex)]; at->first_vertex() <= vertex; ++at) {
    const auto own = static_cast<std::uint32_t>(at[1].first_arc - at->first_arc);
    const auto count = static_cast<std::uint32_t>(at->vertex_count());
    arcs += (own + count / 2) / count;
  }
  return arcs;
}

std::uint64_t PageIndex::least_degree(std::uint64_t vertex) const {
  std::uint64_t arcs = 0;
  for (const PageEntry* at = &(*this)[page_of(vertex)]; at->first_vertex() <= vertex; ++at) {
    if (at->vertex_count() == 1) arcs += at[1].first_arc - at->first_arc;
  }
  return arcs;
}

}  // namespace oarlock::graph
