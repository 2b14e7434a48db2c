// Hands vertices that a step has reached to the ranks that own them.
#pragma once

#include "graph/engine/engine.hpp"
#include "ranks/exchange.hpp"

namespace oarlock::graph {

/// Collective. Sends `item_of(vertex)` for each of `foreign`. An item has a member `vertex`, whose
/// owner calls `receive(worker, item)`, on all its workers.
template <class ItemOf, class Receive>
void exchange_vertices(Engine& engine, VertexSubset& foreign, const ItemOf& item_of,
                       const Receive& receive) {
  using Item = decltype(item_of(std::uint64_t{0}));
  foreign.seal();
  const detail::Members members = foreign.members(engine.vertices());
  // The items are asked for in order.
  std::uint64_t next_word = 0;
  std::uint64_t word = 0;
  const auto item_at = [&](std::uint64_t at) {
    if (members.list != nullptr) return item_of(members.list[at]);
    while (word == 0) {
      word = members.words[next_word++];
    }
    const auto bit = static_cast<unsigned>(std::countr_zero(word));
    word &= word - 1;
    return item_of((next_word - 1) * 64 + bit);
  };
  ranks::exchange<Item>(
      engine.job().world, foreign.size(), item_at, [&](std::span<const Item> items) {
        const auto take = [&, own = engine.own()](Chunk chunk) {
          for (const Item& item : items.subspan(chunk.first, chunk.size())) {
            if (own.contains(item.vertex)) receive(chunk.worker, item);
          }
        };
        parallel_for(engine.job().team, items.size(), take, {.grain = 64, .name = "take received"});
      });
}

}  // namespace oarlock::graph
