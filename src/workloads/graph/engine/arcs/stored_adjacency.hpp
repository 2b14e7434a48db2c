// The arcs of this rank's vertices in one direction, as the dataset has them.
#pragma once

#include <list>

#include "graph/engine/arcs/adjacency.hpp"

namespace oarlock::graph {

class StoredAdjacency final : public Adjacency {
 public:
  StoredAdjacency(EdgeMemory& memory, Direction direction, Weights weights, const Runs& own);

  std::uint64_t estimate_degree(std::uint64_t vertex) const override {
    return run_of(vertex).estimate_degree(vertex);
  }
  std::uint64_t least_degree(std::uint64_t vertex) const override {
    return run_of(vertex).least_degree(vertex);
  }
  std::uint64_t with_more_arcs(std::uint64_t word, std::uint64_t first,
                               std::uint64_t arcs) const override {
    return run_of(first).with_more_arcs(word, first, arcs);
  }

  bool is_on_storage() const override { return runs_.front().is_on_storage(); }
  bool is_loaded() const override { return runs_.front().is_loaded(); }
  bool is_one_block() const override { return runs_.size() == 1 && runs_.front().is_plain(); }

  void prepare(std::uint64_t vertices) override;
  void visit_listed(std::span<std::uint64_t> vertices, const VisitBlock& visit) override;
  void visit_selected(std::uint64_t expected, RunArcs::Select select,
                      const VisitBlock& visit) override;
  void visit_runs(const detail::VisitRun& visit, bool once) override;

 private:
  const RunArcs& run_of(std::uint64_t vertex) const {
    auto run = runs_.begin();
    while (vertex >= run->own().last) {
      ++run;
    }
    return *run;
  }

  Buffer<std::uint64_t> lists_;
  /// At least one, which may be empty.
  std::list<RunArcs> runs_;
};

}  // namespace oarlock::graph
