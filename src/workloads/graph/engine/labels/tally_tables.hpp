// The tables in which workers add up a vertex's edges by the labels of their targets.
#pragma once

#include "graph/engine/engine.hpp"
#include "graph/engine/labels/dense_tally.hpp"

namespace oarlock::graph {

/// Each worker has a DenseTally if that suits the processor's caches and the spare memory, and else
/// as large a hash table as that memory allows. A vertex with more labels than that waits for the
/// one table that has room for any.
class TallyTables {
 public:
  using Visit = FunctionRef<void(unsigned worker, std::uint64_t vertex, const Tally&)>;

  TallyTables(Engine& engine, WholeWeights weights);

  Engine& engine() const { return engine_; }
  const WholeWeights& weights() const { return weights_; }

  void visit(const Frontier& vertices, const std::uint32_t* labels, Visit visit);

 private:
  struct alignas(64) Table {
    /// Open addressing. A slot has 0, or an entry's number from 1.
    std::uint32_t* slots = nullptr;
    LabelWeight* entries = nullptr;
    std::uint64_t capacity = 0;
    /// These are of the current vertex, and `used_slots` is 0 between two.
    std::uint64_t used_slots = 0;
    std::uint64_t count = 0;
    std::int64_t loop = 0;
    bool has_overflowed = false;
    /// Stands in for the slots.
    DenseTally dense;
  };

  template <class V, class W>
  void add_arcs(Table& table, const ArcBlock& block, std::uint64_t vertex,
                const std::uint32_t* labels) const;

  /// Ends a vertex, and leaves the table empty but for the entries of the result.
  Tally take(Table& table) const;

  Engine& engine_;
  WholeWeights weights_;
  bool is_dense_ = false;
  std::array<std::shared_ptr<void>, 2> charges_;
  Pages memory_;
  std::vector<Table> tables_;
  Table largest_;
};

}  // namespace oarlock::graph
