// Samples the neighbourhoods of some vertices in a graph on storage.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "embed/cached_pages.hpp"

namespace oarlock::embed {

struct Neighbourhood {
  /// Places in the order of the ids: the seeds as they were given, and then the others as they were
  /// found.
  std::vector<std::int64_t> vertices;
  /// For each sampled arc, the positions in `vertices` of the vertex that drew it and of its
  /// neighbour. One vertex's neighbours are in the order of their ids.
  std::vector<std::int64_t> centres;
  std::vector<std::int64_t> neighbours;
  /// Its number among the stored arcs of that direction.
  std::vector<std::int64_t> arcs;
  /// The arcs drawn in each hop, and the vertices that they have added.
  std::vector<std::int64_t> hop_arcs;
  std::vector<std::int64_t> hop_vertices;
};

/// It reads only the pages where its vertices' lists start and end, and those with arcs that they
/// draw. Thread-safe.
class Sampler {
 public:
  Sampler(const graph::GraphDataset& graph, Direction direction,
          const std::shared_ptr<store::LineCache>& cache);

  /// In hop h, each vertex that is new draws `fanouts[h]` of its arcs, evenly and without repeats,
  /// or all if it has no more or the fanout is negative. Its draw depends only on `seed`, h, it and
  /// the order of its stored list. The seeds are places.
  Neighbourhood sample(std::span<const std::int64_t> seeds, std::span<const std::int64_t> fanouts,
                       std::uint64_t seed, Poll poll) const;

  /// Of stored arcs. Without weights, each has 1.
  std::vector<double> weights(std::span<const std::int64_t> arcs, Weights use, Poll poll) const;

 private:
  std::uint64_t vertices_;
  std::size_t vertex_bytes_;
  CachedPages pages_;
  /// Absent if the numbers are the places.
  std::optional<store::CachedFile> numbers_;
  std::optional<store::CachedFile> places_;
  std::optional<store::CachedFile> lengths_;
  std::optional<store::CachedFile> strengths_;
};

}  // namespace oarlock::embed
