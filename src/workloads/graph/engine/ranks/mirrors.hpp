// Spends spare memory on mirrors: places in an array for the vertices of other ranks.
//
// A push combines values in them before it sends any, and a pull reads from them. They only make a
// step faster. Without room for them, every value is pushed to its target's owner as a message.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graph/engine/ranks/pull_plan.hpp"

namespace oarlock::graph {

/// Each call but bytes() may close the edges, and take away another array's mirrors. For a lone
/// rank, every vertex is its own, and every call succeeds at no cost.
class Mirrors {
 public:
  explicit Mirrors(Engine& engine);

  /// Mirrors the first vertices, which in the order of degrees receive most arcs, and returns how
  /// many. Unless `identity` is empty they hold it. If this call and the last have `keeps_sent`,
  /// they hold what they held since.
  std::uint64_t hold_prefix(VertexMemory& values, std::span<const std::byte> identity,
                            bool keeps_sent);

  /// Collective. If all ranks have room, it fetches the values that arrive along `route`.
  bool share_values(VertexMemory& values, detail::Route route);

  /// Collective: the members on all ranks, if all have room. share_values() leaves them in place.
  std::optional<Bits> share_members(detail::VertexSubset& subset);

  std::uint64_t bytes() const;
  void shrink_to(std::uint64_t most_bytes);
  /// For when the arcs change.
  void forget_plans() { plans_ = {}; }

 private:
  struct Plan {
    bool was_tried = false;
    /// Then it is made again once most of its room has come back.
    bool has_given_way = false;
    std::uint64_t room = 0;
    std::optional<PullPlan> made;
  };

  /// What the plans and the members leave.
  std::uint64_t room_for(const VertexMemory* values) const;
  bool lend(VertexMemory& values, const std::vector<Range>& runs);
  void make_plan(Plan& plan, detail::Route route);
  void evict_until(std::uint64_t most_bytes);

  Engine& engine_;
  bool is_alone_;
  /// The least recently used first.
  std::vector<std::weak_ptr<VertexMemory>> lent_;
  std::shared_ptr<VertexMemory> members_;
  /// By direction.
  std::array<Plan, 2> plans_;
};

}  // namespace oarlock::graph
