// The arcs of this rank's vertices in one direction, from a dataset or derived from other arcs.
#pragma once

#include "graph/engine/arcs/run_arcs.hpp"

namespace oarlock::graph {

/// Its functions are those of RunArcs, over all the rank's runs.
class Adjacency {
 public:
  Adjacency() = default;
  virtual ~Adjacency() = default;
  Adjacency(const Adjacency&) = delete;
  Adjacency& operator=(const Adjacency&) = delete;

  virtual std::uint64_t estimate_degree(std::uint64_t vertex) const = 0;
  virtual std::uint64_t least_degree(std::uint64_t vertex) const = 0;
  virtual std::uint64_t with_more_arcs(std::uint64_t word, std::uint64_t first,
                                       std::uint64_t arcs) const = 0;

  /// Whether they come through the cache of the engine's EdgeMemory.
  virtual bool is_on_storage() const = 0;
  virtual bool is_loaded() const = 0;
  /// Whether every block has all the rank's arcs.
  virtual bool is_one_block() const = 0;

  virtual void prepare(std::uint64_t vertices) = 0;
  virtual void visit_listed(std::span<std::uint64_t> vertices, const VisitBlock& visit) = 0;
  virtual void visit_selected(std::uint64_t expected, RunArcs::Select select,
                              const VisitBlock& visit) = 0;
  virtual void visit_runs(const detail::VisitRun& visit, bool once) = 0;
};

}  // namespace oarlock::graph
