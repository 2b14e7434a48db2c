// What the templates of the graph API ask of the compiled engine.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "oarlock/detail/graph/arc_block.hpp"
#include "oarlock/graph/frontier.hpp"
#include "oarlock/world.hpp"

namespace oarlock::graph {
class BucketQueue;
}

namespace oarlock::detail {

Team& team_of(graph::Engine& engine);
World& world_of(graph::Engine& engine);
std::uint64_t vertices_of(graph::Engine& engine);
Range own_of(graph::Engine& engine);
unsigned owner_of(graph::Engine& engine, std::uint64_t vertex);

/// Zeroed, and charged to the budget while it lives.
std::shared_ptr<void> allocate(graph::Engine& engine, std::uint64_t bytes);

/// What an array holds at the places of other ranks' vertices, where a push combines what it will
/// send.
struct Mirrors {
  /// The bits of the value in all of them, if that is known.
  std::optional<std::uint64_t> filled_with;
};

/// Collective: completes an array with the other ranks' values, and returns their number.
std::uint64_t share_values(graph::Engine& engine, void* values, std::size_t value_bytes);

/// Written as real numbers, with infinity for the largest.
struct DepthValues {
  std::span<const std::uint32_t> values;
};

/// The root of each vertex's set, written as the lowest id in that set.
template <class V>
struct SetRoots {
  std::span<const V> values;
};

using VertexValues =
    std::variant<DepthValues, SetRoots<std::uint32_t>, SetRoots<std::uint64_t>,
                 std::span<const Vertex>, std::span<const std::int32_t>,
                 std::span<const std::uint32_t>, std::span<const std::int64_t>,
                 std::span<const std::uint64_t>, std::span<const float>, std::span<const double>>;

void write_values(graph::Engine& engine, const VertexValues& values, const std::string& path,
                  const std::string& column);

/// Gets the worker, a vertex, and the degrees of a run of this rank's vertices from that one on.
using VisitDegrees = std::function<void(unsigned, std::uint64_t, std::span<const double>)>;
void visit_degrees(graph::Engine& engine, Direction direction, Weights weights,
                   const VisitDegrees& visit);

SubsetHandle new_subset(graph::Engine& engine);
/// Collective.
Frontier to_frontier(graph::Engine& engine, SubsetHandle subset);
Members members_of(const Frontier& frontier);

/// The edges along which values travel.
struct Route {
  Direction direction;
  Weights weights;
};

ArcTypes arc_types(graph::Engine& engine, Weights weights);

/// Collective.
bool should_pull(const Frontier& frontier, Route route);

/// Visits the arcs that leave this rank's vertices of `frontier`.
void visit_departures(const Frontier& frontier, Route route, const VisitBlock& visit);

/// Visits the arcs that arrive at this rank's vertices, but for those `avoided`. A worker has all
/// the vertices of a word of a bitmap.
void visit_arrivals(graph::Engine& engine, Route route, const VertexSet* avoided,
                    const VisitBlock& visit);

/// No run is longer.
inline constexpr std::size_t most_run_vertices = 4096;

/// The same for all vertices, in runs of consecutive ones. The blocks' lists may be empty.
using VisitRun = std::function<void(unsigned, const ArcBlock&, Range)>;
void visit_runs(graph::Engine& engine, Route route, const VisitRun& visit);

/// Where a push puts the vertices whose value it changes.
struct PushTargets {
  /// What one worker keeps for a push into buckets.
  struct alignas(64) BucketWorker {
    /// The keys that it has changed from infinity.
    std::uint64_t reached = 0;
    /// Vertices that fell into the current bucket, which it relaxes itself without waiting for the
    /// next step (bucket fusion: Zhang et al., CGO 2020). They are marked, but in no subset.
    std::uint64_t fused = 0;
    std::size_t queued = 0;
    std::array<std::uint64_t, 2048> queue;

    /// A bucket that is far too wide would otherwise take its vertices again and again.
    bool may_fuse() const { return queued < queue.size() && fused < 2 * reached + 2048; }
  };

  /// The vertices in either subset.
  Bits marks;
  VertexSubset& own;
  VertexSubset& foreign;
  /// Set for keys, which only fall. A mirror then keeps the best key that has been sent.
  BucketWorker* workers = nullptr;
  /// The end of the current bucket, if it is to be fused. Then every block has all the rank's arcs.
  double fused_below = -HUGE_VAL;
};

/// Collective: as Buckets::take(), for a bucket that the next push may fuse.
Frontier take_to_fuse(graph::BucketQueue& buckets, Route route);
PushTargets targets_of(graph::BucketQueue& buckets, Route route, VertexSubset& foreign);

/// Collective. Sends `take(vertex)` for each foreign vertex to its owner, which calls
/// `give(worker, vertex, bits)`.
void send_to_owners(graph::Engine& engine, const PushTargets& targets,
                    const std::function<std::uint64_t(std::uint64_t)>& take,
                    const std::function<void(unsigned, std::uint64_t, std::uint64_t)>& give);

}  // namespace oarlock::detail
