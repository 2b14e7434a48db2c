// Spends what an algorithm's own arrays leave of the budget: on offsets first, and then on the
// edges, whole if they fit and otherwise through one cache.
#pragma once

#include <cstdint>
#include <memory>

#include "graph/engine/job.hpp"
#include "store/line_cache.hpp"

namespace oarlock::graph {

inline constexpr std::uint64_t least_cache_bytes = 256 * kibibyte;

/// How an algorithm reads, which decides the size of the cache's lines.
enum class Pattern { every_arc, chosen_vertices };

class EdgeMemory {
 public:
  EdgeMemory(Job& job, Pattern pattern) : job_(job), pattern_(pattern) {}
  ~EdgeMemory() { job_.bytes_read += cache_bytes_read(); }
  EdgeMemory(const EdgeMemory&) = delete;
  EdgeMemory& operator=(const EdgeMemory&) = delete;

  Job& job() const { return job_; }

  /// Called by each Adjacency.
  void reserve(std::uint64_t offset_bytes, std::uint64_t edge_bytes) {
    offset_bytes_ += offset_bytes;
    edge_bytes_ += edge_bytes;
  }

  std::uint64_t edge_bytes() const { return edge_bytes_; }
  bool holds_all_edges() const { return edge_bytes_ + least_cache_bytes <= spare_bytes(); }

  /// The most that it will take.
  std::uint64_t planned_bytes() const {
    if (!holds_all_edges()) return offset_bytes_ + cache_bytes();
    return offset_bytes_ + edge_bytes_ + std::max(made_cache_bytes_, least_cache_bytes);
  }

  /// Made on first use. If all edges fit, it is small, and serves until they are worth loading.
  const std::shared_ptr<store::LineCache>& cache();
  std::uint64_t cache_bytes() const;
  std::uint64_t cache_bytes_read() const;

 private:
  std::uint64_t spare_bytes() const;
  std::size_t choose_line_bytes() const;

  Job& job_;
  Pattern pattern_;
  std::uint64_t offset_bytes_ = 0;
  std::uint64_t edge_bytes_ = 0;
  std::shared_ptr<store::LineCache> cache_;
  std::uint64_t made_cache_bytes_ = 0;
};

}  // namespace oarlock::graph
