// An open graph, with the memory, threads and ranks that work on it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "oarlock/graph/frontier.hpp"
#include "oarlock/team.hpp"
#include "oarlock/world.hpp"

namespace oarlock {

struct GraphOptions {
  /// This rank's budget for vertex arrays, frontiers and edges together, and for an import. 0 is
  /// its share: what `oarlock run --memory` gave it, or else a safe part of what is free.
  std::uint64_t memory_bytes = 0;
  /// 0 is this rank's share.
  unsigned threads = 0;
  /// Each row of a source file, or each edge of a directed dataset, leads both ways.
  bool undirected = false;
  /// No notes and no progress on standard error.
  bool quiet = false;
};

/// One thread of each rank may use it at a time, but callbacks may call its const functions.
class Graph {
 public:
  /// Collective. `path` is a dataset, or a source file as `oarlock graph` takes it, which is
  /// imported into the cache folder. Throws InputError for a bad file. `world` outlives the graph.
  Graph(World& world, const std::string& path, const GraphOptions& options = {});
  /// Not for users.
  explicit Graph(graph::Engine& engine);
  explicit Graph(std::shared_ptr<graph::Engine> engine);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  std::uint64_t vertices() const { return vertices_; }
  /// An undirected edge counts once, and so does a repeated one.
  std::uint64_t edges() const;
  bool is_directed() const;
  bool is_weighted() const;
  bool has_negative_weights() const;

  /// This rank's, for loops of your own between the steps.
  Team& team() const;
  unsigned ranks() const;

  Frontier all() const { return {engine_, nullptr, vertices_}; }

  /// Throws InputError if no vertex has this id, spelt as in the input.
  Vertex find(std::string_view id) const;
  /// The vertex with the lowest id. Throws InputError if the graph is empty.
  Vertex first() const;
  std::string id_of(Vertex vertex) const;
  /// The vertex at a place in the order of the ids, from 0, and the reverse. For all vertices,
  /// id_order() is faster.
  Vertex at(std::uint64_t place) const;
  std::uint64_t place_of(Vertex vertex) const;

  /// Collective. Takes `bytes` out of the budget while the result exists, for memory of your own.
  /// All ranks ask for the same. Throws InputError if there is no room for `what`, with a budget
  /// that would do.
  [[nodiscard]] std::shared_ptr<void> reserve(std::uint64_t bytes, const std::string& what) const;

  /// While the result exists, edges that fit in memory are loaded whole only once half of them
  /// has been read, and not when 1/64 is asked for. That suits work which should stay near its
  /// start.
  [[nodiscard]] std::shared_ptr<void> read_sparingly();

  /// Names the progress bar, which counts the calls of edge_map() and gather() from now on. `steps`
  /// is 0 if their number is unknown.
  void start_progress(const std::string& label, std::uint64_t steps = 0);

  /// The same for a bar that counts only the calls of advance_progress(), which is thread-safe.
  void start_own_progress(const std::string& label, std::uint64_t steps = 0);
  void advance_progress();

  /// Not for users.
  graph::Engine& engine() const { return engine_; }

 private:
  std::shared_ptr<graph::Engine> own_engine_;
  graph::Engine& engine_;
  std::uint64_t vertices_;
};

}  // namespace oarlock
