// Renumbers the vertices for locality, in the way that a measurement of the graph suggests.
#pragma once

#include <optional>

#include "graph/import/ids/numbering.hpp"
#include "graph/storage/graph_info.hpp"
#include "store/array_writer.hpp"

namespace oarlock::graph {

/// Translates ids to their places in the order of the ids, and those to vertex numbers.
class Renumbering final : public Numbering {
 public:
  /// Collective, with one budget. The order depends on the edges alone, unless the budget is too
  /// small for it. `forced` skips the choice.
  Renumbering(const ImportResources& space, const EdgeSpool& edges, Numbering& places,
              std::uint64_t budget_bytes, std::optional<VertexOrder> forced);

  VertexOrder order() const { return order_; }

  /// Adds this rank's segments of `numbers` and `places`, unless the order is that of the ids.
  void write(const World& world, store::ArraySink& dataset) const;

  std::uint64_t vertices() const override { return places_.vertices(); }
  std::uint64_t memory_bytes() const override {
    return places_.memory_bytes() + numbers_.size() * sizeof(std::uint32_t);
  }
  void translate(unsigned shard, const EdgeBlock& batch) override;

 private:
  Numbering& places_;
  VertexOrder order_ = VertexOrder::ids;
  /// Of the vertex at each place.
  Buffer<std::uint32_t> numbers_;
};

}  // namespace oarlock::graph
