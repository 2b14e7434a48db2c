// The plain memory that a loop over edges is handed: some vertices, and a run of consecutive arcs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <type_traits>

namespace oarlock::detail {

/// Elements from `first` on, indexed as in the whole array.
template <class T>
struct Slice {
  const T* data = nullptr;
  std::uint64_t first = 0;

  const T& operator[](std::uint64_t index) const { return data[index - first]; }
};

/// The run is a decoded page, or all of a rank's arcs when they are plain. A vertex whose
/// arcs cross pages appears in several blocks, in order and on one worker. One that has no arcs
/// appears once.
struct ArcBlock {
  std::span<const std::uint64_t> vertices;
  Slice<std::uint64_t> offsets;
  std::uint64_t first_arc = 0;
  std::uint64_t last_arc = 0;
  /// Both start at `first_arc`.
  const void* targets = nullptr;
  const void* weights = nullptr;

  /// Where the arcs of `vertex` start and end in this block.
  std::size_t begin_of(std::uint64_t vertex) const {
    return std::max(offsets[vertex], first_arc) - first_arc;
  }
  std::size_t end_of(std::uint64_t vertex) const {
    return std::min(offsets[vertex + 1], last_arc) - first_arc;
  }

  /// Whether a later block has more of its arcs.
  bool goes_on(std::uint64_t vertex) const { return offsets[vertex + 1] > last_arc; }

  template <class V>
  std::span<const V> targets_of(std::uint64_t vertex) const {
    const V* const all = static_cast<const V*>(targets);
    return {all + begin_of(vertex), all + end_of(vertex)};
  }

  /// `W` is void for arcs without weights.
  template <class W>
  double weight(std::size_t arc) const {
    if constexpr (std::is_void_v<W>) {
      return 1;
    } else {
      return static_cast<const W*>(weights)[arc];
    }
  }

  /// Calls `visit(vertex)` for each, fetching the start of later ones' arcs meanwhile. A vertex
  /// whose arcs should have arrived is first given to `prepare`, which may fetch more.
  template <class V, class W = void, class Visit, class Prepare = std::identity>
  void for_each_vertex(Visit visit, [[maybe_unused]] Prepare prepare = {}) const {
    constexpr std::size_t ahead = 12;
    // A copy, which can stay in registers across atomic accesses.
    const ArcBlock block = *this;
    const std::uint64_t* at = vertices.data();
    const std::uint64_t* const end = at + vertices.size();
    for (; at != end; ++at) {
      if (end - at > std::ptrdiff_t{2 * ahead}) {
        __builtin_prefetch(&block.offsets[at[2 * ahead]]);
        const std::size_t arc = block.begin_of(at[ahead]);
        __builtin_prefetch(static_cast<const V*>(block.targets) + arc);
        if constexpr (!std::is_void_v<W>)
          __builtin_prefetch(static_cast<const W*>(block.weights) + arc);
        if constexpr (!std::is_same_v<Prepare, std::identity>) prepare(at[ahead / 2]);
      }
      visit(*at);
    }
  }
};

/// Gets the worker's number and a block that is valid during the call.
using VisitBlock = std::function<void(unsigned, const ArcBlock&)>;

/// The sizes of a decoded target and of its weight, which is 0 without one.
struct ArcTypes {
  std::size_t target_bytes = 0;
  std::size_t weight_bytes = 0;

  /// Calls `work.operator()<V, W>()` with those types. `W` is always void unless `weighs`.
  template <bool weighs, class Work>
  void dispatch(const Work& work) const {
    const auto with_weights = [&]<class V>() {
      if constexpr (weighs) {
        if (weight_bytes == sizeof(float)) return work.template operator()<V, float>();
        if (weight_bytes == sizeof(double)) return work.template operator()<V, double>();
      }
      work.template operator()<V, void>();
    };
    if (target_bytes == sizeof(std::uint32_t))
      return with_weights.template operator()<std::uint32_t>();
    with_weights.template operator()<std::uint64_t>();
  }
};

}  // namespace oarlock::detail
