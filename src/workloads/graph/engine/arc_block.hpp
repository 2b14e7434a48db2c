// The plain memory that a kernel is handed: some vertices, and a run of consecutive arcs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/function_ref.hpp"
#include "graph/engine/slice.hpp"

namespace oarlock::graph {

/// The run is a line of the cache, or all of a rank's arcs when they are in memory. A vertex whose
/// arcs cross lines appears in several blocks, in order and on one worker. One that has no arcs
/// appears once.
template <class V>
struct ArcBlock {
  std::span<const V> vertices;
  Slice<std::uint64_t> offsets;
  std::uint64_t first_arc = 0;
  std::uint64_t last_arc = 0;
  /// Both start at `first_arc`.
  const V* targets = nullptr;
  const std::byte* weights = nullptr;

  /// Where the arcs of `vertex` start and end in this block.
  std::size_t begin_of(V vertex) const { return std::max(offsets[vertex], first_arc) - first_arc; }
  std::size_t end_of(V vertex) const { return std::min(offsets[vertex + 1], last_arc) - first_arc; }

  std::span<const V> targets_of(V vertex) const {
    return {targets + begin_of(vertex), targets + end_of(vertex)};
  }

  template <class W>
  const W* weights_as() const {
    return reinterpret_cast<const W*>(weights);
  }

  /// Calls `visit(vertex)` for each, fetching the start of later ones' arcs meanwhile, and of their
  /// weights if those have a type `W`.
  template <class W = void, class Visit>
  void for_each_vertex(Visit visit) const {
    constexpr std::size_t ahead = 12;
    // A copy, which can stay in registers across atomic accesses.
    const ArcBlock block = *this;
    const V* at = vertices.data();
    const V* const end = at + vertices.size();
    for (; end - at > std::ptrdiff_t{2 * ahead}; ++at) {
      __builtin_prefetch(&block.offsets[at[2 * ahead]]);
      const std::size_t arc = block.begin_of(at[ahead]);
      __builtin_prefetch(block.targets + arc);
      if constexpr (!std::is_void_v<W>) __builtin_prefetch(block.template weights_as<W>() + arc);
      visit(*at);
    }
    for (; at != end; ++at) {
      visit(*at);
    }
  }
};

/// Gets the worker's number and a block that is valid during the call.
template <class V>
using VisitBlock = FunctionRef<void(unsigned, const ArcBlock<V>&)>;

}  // namespace oarlock::graph
