// Samples the neighbourhoods of some vertices in a graph on storage.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "embed/rows.hpp"
#include "graph/storage/graph_dataset.hpp"

namespace oarlock::embed {

struct Neighbourhood {
  /// Vertex numbers: the seeds as they were given, and then the others as they were found.
  std::vector<std::int64_t> vertices;
  /// For each sampled arc, the places in `vertices` of the vertex that drew it and of its
  /// neighbour.
  std::vector<std::int64_t> centres;
  std::vector<std::int64_t> neighbours;
  /// The arcs drawn in each hop.
  std::vector<std::int64_t> hop_arcs;
};

/// It reads only the offsets and the arcs that it draws. Thread-safe.
class Sampler {
 public:
  Sampler(const graph::GraphDataset& graph, Direction direction,
          const std::shared_ptr<store::LineCache>& cache);

  /// In hop h, each vertex that is new draws `fanouts[h]` of its arcs, evenly and without repeats,
  /// or all if it has no more or the fanout is negative. Its draw depends only on `seed`, h and it.
  Neighbourhood sample(std::span<const std::int64_t> seeds, std::span<const std::int64_t> fanouts,
                       std::uint64_t seed, Poll poll) const;

 private:
  /// Returns the places of the arcs that the vertices from `first` on draw, and adds their centres.
  std::vector<std::int64_t> draw_arcs(Neighbourhood& found, std::size_t first, std::int64_t fanout,
                                      std::uint64_t sequence, Poll poll) const;
  template <class Vertex>
  std::vector<std::int64_t> targets_of(std::span<const std::int64_t> arcs, Poll poll) const;

  store::CachedFile offsets_;
  store::CachedFile targets_;
};

}  // namespace oarlock::embed
