// The kernels of shortest paths on a GPU.
//
// A distance is the bits of a double that is not negative, which order as it does. All ones is
// unreached. A vertex is pending while its distance is below the one at which its arcs were last
// relaxed, or for another rank's vertex, at which it was last offered to its owner.
#pragma once

#include "graph/gpu/kernels/arc_list.hpp"

namespace oarlock::graph {

struct SearchState {
  std::uint64_t* distances;
  std::uint64_t* settled;
  /// A list of vertices, each with a number.
  std::uint32_t* listed;
  std::uint64_t* numbers;
  /// The length of the list above `arc_bits` bits that count its arcs, so that one addition gives a
  /// vertex both its place and its first item. Or the lowest pending distance.
  std::uint64_t* tally;

  static constexpr unsigned arc_bits = 40;

  OARLOCK_DEVICE bool is_pending(std::uint64_t vertex) const {
    return distances[vertex] < settled[vertex];
  }
};

struct FindNearest {
  SearchState state;

  OARLOCK_DEVICE void operator()(const gpu::Items& vertices) const {
    std::uint64_t nearest = ~std::uint64_t{0};
    vertices.each([&](std::uint64_t vertex) {
      if (state.is_pending(vertex) && state.distances[vertex] < nearest)
        nearest = state.distances[vertex];
    });
    gpu::lower(*state.tally, nearest);
  }
};

/// Lists the pending vertices up to a distance, each with its first item.
struct ListBucket {
  SearchState state;
  OwnOffsets own;
  std::uint64_t bound;

  OARLOCK_DEVICE void operator()(const gpu::Items& vertices) const {
    constexpr std::uint64_t one_vertex = std::uint64_t{1} << SearchState::arc_bits;
    vertices.each([&](std::uint64_t vertex) {
      if (!state.is_pending(vertex) || state.distances[vertex] > bound) return;
      state.settled[vertex] = state.distances[vertex];
      const std::uint64_t degree = own.degree_of(vertex);
      if (degree == 0) return;
      const std::uint64_t before =
          gpu::shared(*state.tally).fetch_add(one_vertex + degree, gpu::relaxed);
      state.listed[before / one_vertex] = static_cast<std::uint32_t>(vertex);
      state.numbers[before / one_vertex] = before % one_vertex;
    });
  }
};

struct RelaxArcs {
  SearchState state;
  ArcList list;
  ArcTargets targets;
  ArcWeights weights;

  OARLOCK_DEVICE void operator()(const gpu::Items& arcs) const {
    ArcFinder finder(list);
    auto target = targets.cursor();
    ArcWeights::Cursor weight(weights);
    arcs.each([&](std::uint64_t item) {
      const ArcFinder::Found found = finder.find(item);
      const double there = gpu::from_bits<double>(state.settled[found.vertex]) + weight[found.arc];
      gpu::lower(state.distances[target[found.arc]], gpu::from_bits<std::uint64_t>(there));
    });
  }
};

/// Lists the pending vertices outside [first, last), each with its distance.
struct ListOffers {
  SearchState state;
  std::uint64_t first;
  std::uint64_t last;

  OARLOCK_DEVICE void operator()(const gpu::Items& vertices) const {
    vertices.each([&](std::uint64_t vertex) {
      if ((vertex >= first && vertex < last) || !state.is_pending(vertex)) return;
      const std::uint64_t place = gpu::shared(*state.tally).fetch_add(1, gpu::relaxed);
      state.listed[place] = static_cast<std::uint32_t>(vertex);
      state.numbers[place] = state.settled[vertex] = state.distances[vertex];
    });
  }
};

struct AcceptOffers {
  SearchState state;

  OARLOCK_DEVICE void operator()(const gpu::Items& places) const {
    places.each([&](std::uint64_t place) {
      gpu::lower(state.distances[state.listed[place]], state.numbers[place]);
    });
  }
};

template <class List>
using WithSssp =
    typename List::template With<FindNearest, ListBucket, RelaxArcs, ListOffers, AcceptOffers>;

}  // namespace oarlock::graph
