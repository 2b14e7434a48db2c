// Finds the pages that hold a vertex's arcs.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "graph/storage/graph_dataset.hpp"
#include "graph/storage/pages/arc_page.hpp"
#include "oarlock/range.hpp"
#include "store/io/read_queue.hpp"

namespace oarlock::graph {

struct PagesAndArcs {
  Range pages;
  Range arcs;
};

/// The pages with arcs of `vertices`, and all the arcs of those. This and the next three functions
/// read without checksums, so damage can skew a plan, and is found when the index is loaded.
PagesAndArcs locate_pages(const GraphDataset& graph, Direction direction, Range vertices);

/// About how many arcs the vertices before `vertex` have. It takes those of a page for equal.
std::uint64_t estimate_arcs_below(const GraphDataset& graph, Direction direction,
                                  std::uint64_t vertex);

/// The vertices inside `vertices` at which every so many pages start, in ascending order.
std::vector<std::uint64_t> cut_lists(const GraphDataset& graph, Direction direction, Range vertices,
                                     std::uint64_t pages);

/// No vertex from here on has arcs.
std::uint64_t end_of_lists(const GraphDataset& graph, Direction direction);

/// The index of one direction for a run of vertices, in memory. Its functions take only those
/// vertices and their pages, which keep their numbers in the dataset. Thread-safe.
class PageIndex {
 public:
  /// Throws InputError if it is damaged.
  PageIndex(const GraphDataset& graph, Direction direction,
            const store::ReadQueueFactory& open_queue, Range vertices);
  PageIndex(const GraphDataset& graph, Direction direction,
            const store::ReadQueueFactory& open_queue = store::open_read_queue)
      : PageIndex(graph, direction, open_queue, graph.info().vertices) {}

  static std::uint64_t bytes_for(std::uint64_t pages) {
    return (pages + 1) * (sizeof(PageEntry) + sizeof(std::uint64_t) / 8) + page_bytes;
  }

  std::uint64_t pages() const { return entries_.size() - 1; }
  /// Also for the page after the last.
  const PageEntry& operator[](std::uint64_t page) const { return entries_[page - first_page_]; }
  std::uint64_t page_at(const PageEntry& entry) const {
    return first_page_ + static_cast<std::uint64_t>(&entry - entries_.data());
  }

  /// The first page that ends after `vertex`, or the one after the last. If it starts after
  /// `vertex`, that has no arcs.
  std::uint64_t page_of(std::uint64_t vertex) const {
    const std::uint64_t stride = (vertex - first_vertex_) >> shift_;
    const PageEntry* const low = &entries_[firsts_[stride]];
    const PageEntry* const high = &entries_[firsts_[stride + 1]];
    const auto ends_before = [&](const PageEntry& entry) { return entry.end_vertex() <= vertex; };
    return page_at(*std::partition_point(low, high, ends_before));
  }

  /// The pages with arcs of `vertices`.
  Range pages_of(Range vertices) const;

  /// Takes the vertices of a page for equal.
  std::uint64_t estimate_degree(std::uint64_t vertex) const;

  /// Counts only the pages that the vertex has to itself.
  std::uint64_t least_degree(std::uint64_t vertex) const;

  /// No vertex from here on has arcs.
  std::uint64_t end_vertex() const { return pages() > 0 ? entries_[pages() - 1].end_vertex() : 0; }

 private:
  Pages memory_;
  std::span<const PageEntry> entries_;
  std::uint64_t first_page_ = 0;
  std::uint64_t first_vertex_;
  /// The entry of every 2^shift_th vertex.
  std::vector<std::uint64_t> firsts_;
  unsigned shift_ = 0;
};

}  // namespace oarlock::graph
