// Which values each rank needs from each other one, to pull along one direction's arcs.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/engine/vertex_memory.hpp"
#include "oarlock/detail/graph/engine.hpp"

namespace oarlock::graph {

class PullPlan {
 public:
  /// Collective: reads the arcs that arrive along `route`. There is no plan if any rank needs more
  /// than its `room` to make one.
  static std::optional<PullPlan> make(Engine& engine, detail::Route route, std::uint64_t room);

  std::uint64_t bytes() const { return bytes_; }
  /// A few runs that cover the vertices which this rank needs.
  const std::vector<Range>& sources() const { return sources_; }

  /// Collective: fills in the mirrors of those vertices.
  void share(Engine& engine, VertexMemory& values) const;

 private:
  /// Of a bitmap of all vertices.
  struct Word {
    std::uint64_t index;
    std::uint64_t bits;
  };
  using WordsByRank = std::vector<std::vector<Word>>;

  static std::optional<WordsByRank> find_sources(Engine& engine, detail::Route route,
                                                 std::uint64_t room);
  void cover_sources(std::uint64_t vertices);

  WordsByRank needed_from_;
  WordsByRank needed_by_;
  std::vector<Range> sources_;
  std::uint64_t bytes_ = 0;
  std::shared_ptr<void> charge_;
};

}  // namespace oarlock::graph
