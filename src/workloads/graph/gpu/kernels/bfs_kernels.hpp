// The kernels of breadth-first search: a level pushes along the arcs of its frontier, or the
// vertices that are left pull, as in Beamer et al. (SC 2012).
#pragma once

#include "graph/gpu/kernels/arc_list.hpp"

namespace oarlock::graph {

inline constexpr std::uint32_t unreached_level = ~std::uint32_t{0};

struct FrontierCounts {
  static constexpr unsigned arc_bits = 40;

  OARLOCK_HOST_DEVICE static std::uint64_t length_of(std::uint64_t word) {
    return word >> arc_bits;
  }
  OARLOCK_HOST_DEVICE static std::uint64_t arcs_of(std::uint64_t word) {
    return word & ((std::uint64_t{1} << arc_bits) - 1);
  }

  /// The list's length above its arcs, so that one addition gives a vertex its place and its first
  /// item. A length beyond the capacity means that the list is not whole.
  std::uint64_t listed = 0;
  /// Also of the vertices that found no place. A thread that a miss ends does not add its own.
  std::uint64_t all_arcs = 0;
};

/// The vertices of one level that have arcs, in no order.
struct FrontierList {
  OwnOffsets own;
  std::uint32_t* vertices;
  std::uint64_t* starts;
  std::uint64_t capacity;
  FrontierCounts* counts;

  /// Returns its degree. A full list is left alone, so that its length cannot wrap.
  OARLOCK_DEVICE std::uint64_t add(std::uint32_t vertex) const {
    const std::uint64_t degree = own.degree_of(vertex);
    if (degree == 0 ||
        FrontierCounts::length_of(gpu::shared(counts->listed).load(gpu::relaxed)) > capacity)
      return degree;
    const std::uint64_t before =
        gpu::shared(counts->listed)
            .fetch_add((std::uint64_t{1} << FrontierCounts::arc_bits) + degree, gpu::relaxed);
    if (const std::uint64_t place = FrontierCounts::length_of(before); place < capacity) {
      vertices[place] = vertex;
      starts[place] = FrontierCounts::arcs_of(before);
    }
    return degree;
  }

  OARLOCK_DEVICE void count_arcs(std::uint64_t arcs) const {
    if (arcs > 0) gpu::shared(counts->all_arcs).fetch_add(arcs, gpu::relaxed);
  }
};

struct ListLevel {
  const std::uint32_t* levels;
  std::uint32_t level;
  FrontierList into;

  OARLOCK_DEVICE void operator()(const gpu::Items& vertices) const {
    vertices.each([&](std::uint64_t vertex) {
      if (levels[vertex] == level) into.add(static_cast<std::uint32_t>(vertex));
    });
  }
};

/// The level that is being found.
struct NextLevel {
  std::uint32_t* levels;
  std::uint32_t level;
  FrontierList frontier;
  std::uint64_t own_vertices;
  /// The other ranks' vertices that any level has reached. It has room for all of them.
  std::uint32_t* remote;
  std::uint64_t* remote_count;

  /// Returns the arcs that this adds to the frontier.
  OARLOCK_DEVICE std::uint64_t reach(std::uint32_t vertex) const {
    std::uint32_t seen = gpu::shared(levels[vertex]).load(gpu::relaxed);
    if (seen != unreached_level ||
        !gpu::shared(levels[vertex]).compare_exchange_strong(seen, level, gpu::relaxed))
      return 0;
    if (vertex - frontier.own.first < own_vertices) return frontier.add(vertex);
    remote[gpu::shared(*remote_count).fetch_add(1, gpu::relaxed)] = vertex;
    return 0;
  }
};

/// An item is an arc of the frontier.
struct PushLevel {
  ArcList list;
  ArcTargets targets;
  NextLevel next;

  OARLOCK_DEVICE void operator()(const gpu::Items& arcs) const {
    ArcFinder finder(list);
    auto target = targets.cursor();
    std::uint64_t found_arcs = 0;
    arcs.each([&](std::uint64_t item) { found_arcs += next.reach(target[finder.find(item).arc]); });
    next.frontier.count_arcs(found_arcs);
  }
};

/// An item is one of the rank's vertices that another rank has reached.
struct AcceptLevel {
  const std::uint32_t* reached;
  NextLevel next;

  OARLOCK_DEVICE void operator()(const gpu::Items& places) const {
    std::uint64_t found_arcs = 0;
    places.each([&](std::uint64_t place) { found_arcs += next.reach(reached[place]); });
    next.frontier.count_arcs(found_arcs);
  }
};

/// An item is one of the rank's vertices in an undirected graph. It stops at its first neighbour in
/// the frontier.
struct PullLevel {
  ArcTargets targets;
  NextLevel next;

  OARLOCK_DEVICE void operator()(const gpu::Items& vertices) const {
    const OwnOffsets& own = next.frontier.own;
    auto target = targets.cursor();
    std::uint64_t found_arcs = 0;
    vertices.each([&](std::uint64_t item) {
      const std::uint64_t vertex = own.first + item;
      if (gpu::shared(next.levels[vertex]).load(gpu::relaxed) != unreached_level) return;
      const std::uint64_t last = own.start_of(vertex + 1);
      for (std::uint64_t arc = own.start_of(vertex); arc < last; ++arc) {
        if (gpu::shared(next.levels[target[arc]]).load(gpu::relaxed) != next.level - 1) continue;
        gpu::shared(next.levels[vertex]).store(next.level, gpu::relaxed);
        found_arcs += next.frontier.add(static_cast<std::uint32_t>(vertex));
        return;
      }
    });
    next.frontier.count_arcs(found_arcs);
  }
};

/// A bit for each vertex, which says whether it has the level.
struct LevelBitmap {
  std::uint32_t* levels;
  std::uint64_t vertices;
  std::uint32_t level;
  std::uint64_t* words;
};

/// An item is a word.
struct PackLevel {
  LevelBitmap bitmap;

  OARLOCK_DEVICE void operator()(const gpu::Items& words) const {
    words.each([&](std::uint64_t word) {
      std::uint64_t bits = 0;
      for (std::uint64_t bit = 0; bit < 64 && 64 * word + bit < bitmap.vertices; ++bit) {
        bits |= std::uint64_t{bitmap.levels[64 * word + bit] == bitmap.level} << bit;
      }
      bitmap.words[word] = bits;
    });
  }
};

/// An item is a vertex.
struct UnpackLevel {
  LevelBitmap bitmap;

  OARLOCK_DEVICE void operator()(const gpu::Items& vertices) const {
    vertices.each([&](std::uint64_t vertex) {
      if ((bitmap.words[vertex / 64] >> vertex % 64 & 1) != 0) bitmap.levels[vertex] = bitmap.level;
    });
  }
};

template <class List>
using WithBfs = typename List::template With<ListLevel, PushLevel, AcceptLevel, PullLevel,
                                             PackLevel, UnpackLevel>;

}  // namespace oarlock::graph
