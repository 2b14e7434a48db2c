// One worker's walk over the stored arcs of ascending lists of vertices.
//
// It runs ahead of the kernel: it maps vertices to the cache lines that hold their arcs, asks for
// those, and goes on into later lists, so the drive stays busy across the ends of lists.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "graph/engine/arcs/slice.hpp"
#include "store/line_cache.hpp"
#include "store/line_stream.hpp"

namespace oarlock::graph {

/// A list stays in use until this many later ones have been taken.
inline constexpr std::size_t lists_in_flight = 8;

class alignas(64) ArcStream {
 public:
  /// Gives the next list, or nothing at the end. Its argument counts the lists taken so far.
  using NextList = FunctionRef<std::optional<std::span<const std::uint64_t>>(std::uint64_t)>;

  /// `weights` may be null. `readers` is how many such streams run at once.
  ArcStream(Slice<std::uint64_t> offsets, const store::CachedFile& targets,
            const store::CachedFile* weights, unsigned readers, store::Retention retention);

  /// Visits blocks that cover the arcs of each listed vertex.
  void run(unsigned worker, NextList next_list, const VisitBlock& visit);

 private:
  struct Planned {
    std::span<const std::uint64_t> vertices;
    /// Equal for vertices without arcs, which need no line.
    std::uint64_t first_arc;
    std::uint64_t last_arc;
    std::uint64_t list;
  };

  Planned& plan_at(std::size_t position) { return plans_[position & (plans_.size() - 1)]; }
  void plan_block();
  void visit_oldest(unsigned worker, const VisitBlock& visit);

  Slice<std::uint64_t> offsets_;
  const store::CachedFile& targets_;
  const store::CachedFile* weights_;
  unsigned line_shift_;
  std::size_t target_bytes_;
  std::size_t weight_bytes_;
  /// A line of the wider of the two arrays.
  std::uint64_t block_arcs_;
  store::LineStream target_lines_;
  std::optional<store::LineStream> weight_lines_;

  /// A ring, from `visited_` to `planned_`.
  std::vector<Planned> plans_;
  std::size_t visited_ = 0;
  std::size_t planned_ = 0;
  std::span<const std::uint64_t> unplanned_;
  /// Arcs before this one have been planned, in the current list.
  std::uint64_t next_arc_ = 0;
  std::uint64_t lists_taken_ = 0;
};

}  // namespace oarlock::graph
