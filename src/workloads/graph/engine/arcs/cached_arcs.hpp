// One worker's visits to arcs that are already in the cache, and its guesses at the next ones.
//
// A search of a mesh or a road network has thousands of steps, in which each vertex has a line of
// its own and nearly all are hits. Pinning those costs more than the kernel does. So the workers
// first visit the hits while none of them reads, which needs no pins, and stream the rest
// afterwards.
//
// One miss in a step would make it wait for the drive, so two kinds of line are read ahead. A
// search that nears the end of a line mostly goes on into the next. And a vertex that was no hit is
// breaking new ground, so its targets' lines are likely to be absent too.
#pragma once

#include <span>
#include <vector>

#include "graph/engine/arcs/slice.hpp"
#include "store/line_cache.hpp"

namespace oarlock::graph {

class alignas(64) CachedArcs {
 public:
  /// `offsets` are those of the vertices in `own`. `weights` may be null.
  CachedArcs(Range own, Slice<std::uint64_t> offsets, const store::CachedFile& targets,
             const store::CachedFile* weights);

  /// Visits those of the ascending `vertices` whose arcs lie within one ready line of each array.
  /// Moves the others to the front, and returns their number. No thread may start a read meanwhile.
  std::size_t visit_hits(unsigned worker, std::span<std::uint64_t> vertices,
                         const VisitBlock& visit);

  /// For a block of the vertices that visit_hits() left.
  void expect_targets(const ArcBlock& block);

  bool expects_lines() const { return !targets_.expected.empty() || !weights_.expected.empty(); }
  void read_expected();

 private:
  struct Array {
    const store::CachedFile* file = nullptr;
    std::size_t element_bytes = 0;
    /// Positions in the array's data.
    std::vector<std::uint64_t> expected;

    store::LineKey key_of(std::uint64_t arc) const;
    /// The element `block_start`, if its line is ready; the arcs in `used` follow it there.
    const std::byte* find(std::uint64_t block_start, Range used);
    void expect_if_absent(std::uint64_t position);
  };

  std::size_t visit_group(unsigned worker, std::span<std::uint64_t> group, std::uint64_t* missed,
                          const VisitBlock& visit);

  Range own_;
  Slice<std::uint64_t> offsets_;
  Array targets_;
  Array weights_;
  /// A line of the wider of the two arrays.
  std::uint64_t block_arcs_;
};

}  // namespace oarlock::graph
