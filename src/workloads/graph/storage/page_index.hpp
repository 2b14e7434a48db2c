// Finds the pages that hold a vertex's arcs.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "graph/storage/arc_page.hpp"
#include "graph/storage/graph_dataset.hpp"
#include "oarlock/range.hpp"
#include "store/read_queue.hpp"

namespace oarlock::graph {

/// The whole index of one direction, in memory. Thread-safe.
class PageIndex {
 public:
  /// Throws InputError if it is damaged.
  PageIndex(const GraphDataset& graph, Direction direction,
            const store::ReadQueueFactory& open_queue = store::open_read_queue);

  static std::uint64_t bytes_for(std::uint64_t pages) {
    return (pages + 1) * (sizeof(PageEntry) + sizeof(std::uint64_t) / 8) + page_bytes;
  }

  std::uint64_t pages() const { return entries_.size() - 1; }
  /// Up to and including pages().
  const PageEntry& operator[](std::uint64_t page) const { return entries_[page]; }

  /// The first page that ends after `vertex`, or pages(). If it starts after `vertex`, that has no
  /// arcs.
  std::uint64_t page_of(std::uint64_t vertex) const {
    const PageEntry* low = &entries_[firsts_[vertex >> shift_]];
    const PageEntry* const high = &entries_[firsts_[(vertex >> shift_) + 1]];
    const auto ends_before = [&](const PageEntry& entry) { return entry.end_vertex() <= vertex; };
    return static_cast<std::uint64_t>(std::partition_point(low, high, ends_before) -
                                      entries_.data());
  }

  /// The pages with arcs of `vertices`.
  Range pages_of(Range vertices) const;

  /// Takes the vertices of a page for equal.
  std::uint64_t estimate_degree(std::uint64_t vertex) const;

  /// No vertex from here on has arcs.
  std::uint64_t end_vertex() const { return pages() > 0 ? entries_[pages() - 1].end_vertex() : 0; }

 private:
  Pages memory_;
  std::span<const PageEntry> entries_;
  /// The page of every vertex that is a multiple of 2^shift_.
  std::vector<std::uint64_t> firsts_;
  unsigned shift_ = 0;
};

}  // namespace oarlock::graph
