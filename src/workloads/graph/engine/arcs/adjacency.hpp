// The arcs of this rank's vertices in one direction, wherever they are.
//
// The primitives say which vertices they want and get ArcBlocks, so one loop serves a graph in
// memory and a graph on storage. Arcs that fit in memory are loaded once a caller has asked for
// more than a sliver of them; a search that stays small reads only what it touches.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "graph/engine/arcs/arc_stream.hpp"
#include "graph/engine/arcs/cached_arcs.hpp"
#include "graph/engine/arcs/edge_memory.hpp"
#include "graph/engine/bit_words.hpp"
#include "graph/engine/partition.hpp"
#include "oarlock/detail/graph/engine.hpp"

namespace oarlock::graph {

/// A visit is a parallel loop on the job's workers, and involves no other rank.
class Adjacency {
 public:
  /// Writes the wanted vertices of [begin, end) to its third argument in ascending order, and
  /// returns their number. `begin` is a multiple of vertex_alignment.
  using Select = FunctionRef<std::size_t(std::uint64_t, std::uint64_t, std::uint64_t*)>;

  /// Loads the offsets of the vertices in `own`.
  Adjacency(EdgeMemory& memory, Direction direction, Weights weights, Range own);

  const Range& own() const { return own_; }
  Slice<std::uint64_t> offsets() const { return offsets_; }
  std::uint64_t degree(std::uint64_t vertex) const {
    return offsets_[vertex + 1] - offsets_[vertex];
  }
  std::uint64_t largest_degree() const { return largest_degree_; }

  /// Keeps those bits of `word` whose vertex has more than `arcs` arcs. Bit 0 is the vertex
  /// `first`.
  std::uint64_t with_more_arcs(std::uint64_t word, std::uint64_t first, std::uint64_t arcs) const {
    if (word == 0) return 0;
    return word & bits_where(first, own_.last, [&, offsets = offsets_](std::uint64_t vertex) {
             return offsets[vertex + 1] - offsets[vertex] > arcs;
           });
  }

  /// Whether reading arcs can mean waiting for storage.
  bool is_on_storage() const { return !memory_.holds_all_edges(); }

  /// Visits distinct `vertices` that this rank owns. It may reorder them.
  void visit_listed(std::span<std::uint64_t> vertices, const VisitBlock& visit);

  /// Visits each vertex that `select` chooses, about `expected` of them. A worker gets all the
  /// vertices of a chunk that it selected.
  void visit_selected(std::uint64_t expected, Select select, const VisitBlock& visit);

  /// Visits every vertex. Those of a block are consecutive.
  void visit_all(const VisitBlock& visit);
  void visit_runs(const detail::VisitRun& visit);

 private:
  /// Gives the vertices of a chunk, in the buffer that it is offered or elsewhere.
  using ListOf = FunctionRef<std::span<const std::uint64_t>(std::uint64_t, std::uint64_t*)>;

  ArcBlock all_arcs(std::span<const std::uint64_t> vertices) const;
  void survey_offsets();
  void prepare(std::uint64_t vertices);
  std::uint64_t grain_for(std::uint64_t vertices) const;
  void visit_list(std::span<const std::uint64_t> vertices, const VisitBlock& visit);
  /// Returns the vertices that are left.
  std::span<std::uint64_t> visit_hits(std::span<std::uint64_t> vertices, const VisitBlock& visit);
  void read_expected();
  void visit_chunks(std::uint64_t chunks, ListOf list_of, const VisitBlock& visit);

  EdgeMemory& memory_;
  Job& job_;
  Range own_;
  std::shared_ptr<const store::ArrayFile> target_file_;
  std::shared_ptr<const store::ArrayFile> weight_file_;

  LoadedSlice loaded_offsets_;
  Slice<std::uint64_t> offsets_;
  std::uint64_t edge_bytes_ = 0;
  std::uint64_t largest_degree_ = 0;
  /// Runs of vertices that are short both in vertices and in arcs.
  std::vector<std::uint64_t> chunk_bounds_;
  Buffer<std::uint64_t> lists_;

  bool in_memory_ = false;
  LoadedSlice loaded_targets_;
  LoadedSlice loaded_weights_;

  bool cache_is_warm_ = false;
  std::optional<store::CachedFile> cached_targets_;
  std::optional<store::CachedFile> cached_weights_;
  std::deque<ArcStream> streams_;
  std::deque<CachedArcs> hits_;
  std::vector<std::uint64_t> missed_;
  /// Of the last list of vertices.
  bool were_mostly_hits_ = false;
};

}  // namespace oarlock::graph
