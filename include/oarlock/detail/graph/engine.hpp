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
#include "oarlock/detail/graph/messages.hpp"
#include "oarlock/graph/frontier.hpp"
#include "oarlock/world.hpp"

namespace oarlock::graph {
class BucketQueue;
}

namespace oarlock::detail {

Team& team_of(graph::Engine& engine);
World& world_of(graph::Engine& engine);
const Runs& own_of(graph::Engine& engine);
unsigned owner_of(graph::Engine& engine, std::uint64_t vertex);

/// Zeroed, and charged to the budget while it lives. It is indexed by any vertex's number, but only
/// the rank's own vertices and its mirrors may be used.
std::shared_ptr<graph::VertexMemory> allocate_values(graph::Engine& engine,
                                                     std::size_t value_bytes);
/// The same for so many bytes.
std::shared_ptr<void> allocate_bytes(graph::Engine& engine, std::uint64_t bytes);
void* data_of(const graph::VertexMemory& values);

/// Written as real numbers, with infinity for the largest.
struct DepthValues {
  std::span<const std::uint32_t> values;
};

/// Places in the order of the ids, written as those ids.
struct PlaceValues {
  std::span<const std::uint32_t> values;
};

/// The root of each vertex's set, written as the lowest id in that set.
template <class V>
struct SetRoots {
  std::span<const V> values;
};

/// Each spans all vertices, and is valid for the rank's own.
using VertexValues =
    std::variant<DepthValues, PlaceValues, SetRoots<std::uint32_t>, SetRoots<std::uint64_t>,
                 std::span<const Vertex>, std::span<const std::int32_t>,
                 std::span<const std::uint32_t>, std::span<const std::int64_t>,
                 std::span<const std::uint64_t>, std::span<const float>, std::span<const double>>;

/// Collective.
void write_values(graph::Engine& engine, const VertexValues& values, const std::string& path,
                  const std::string& column);

/// Gets the worker, a vertex, and the degrees of a run of this rank's vertices from that one on.
using VisitDegrees = std::function<void(unsigned, std::uint64_t, std::span<const double>)>;
void visit_degrees(graph::Engine& engine, Direction direction, Weights weights, Loops loops,
                   const VisitDegrees& visit);

SubsetHandle new_subset(graph::Engine& engine);
/// Collective, unless the `size` on all ranks is given.
Frontier to_frontier(graph::Engine& engine, SubsetHandle subset,
                     std::optional<std::uint64_t> size = std::nullopt);
Members members_of(const Frontier& frontier);

/// The edges along which values travel.
struct Route {
  Direction direction;
  Weights weights;
};

ArcTypes arc_types(graph::Engine& engine, Weights weights);

/// Collective.
bool should_pull(const Frontier& frontier, Route route);

/// The same for a step that ends at `receivers`.
bool should_pull_to(const Frontier& receivers);

/// These are as in graph::Mirrors, and come before a visit.
HeldVertices hold_mirrors(graph::Engine& engine, graph::VertexMemory& values,
                          std::span<const std::byte> identity, bool keeps_sent);
bool share_values(graph::Engine& engine, graph::VertexMemory& values, Route route);
/// Without words for all vertices.
std::optional<Bits> share_members(const Frontier& frontier);

/// Visits the arcs that leave this rank's vertices of `frontier`.
void visit_departures(const Frontier& frontier, Route route, const VisitBlock& visit);

/// Visits the arcs that arrive at this rank's vertices, but for those `avoided`. A worker has all
/// the vertices of a word of a bitmap.
void visit_arrivals(graph::Engine& engine, Route route, const VertexSet* avoided,
                    const VisitBlock& visit);

/// The same for this rank's `receivers`, of which a worker may have any.
void visit_arrivals(const Frontier& receivers, Route route, const VisitBlock& visit);

/// Collective: gives every rank what each has written, in pieces of bounded size. `write` gets one
/// of this rank's members and room for its item, and `read` gets an item.
void broadcast_members(const Frontier& frontier, std::size_t item_bytes,
                       const std::function<void(std::uint64_t, std::byte*)>& write,
                       const std::function<void(const std::byte*)>& read);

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

  /// The vertices in `changed`.
  Bits marks;
  VertexSubset& changed;
  /// Set for the keys of buckets.
  BucketWorker* workers = nullptr;
  /// The end of the current bucket, if it is to be fused. Then every block has all the rank's arcs.
  double fused_below = -HUGE_VAL;
  /// With words, only these vertices take a value.
  Bits receivers;
  /// Otherwise every value is combined by its target's owner.
  bool uses_mirrors = true;
};

/// Collective: as Buckets::take(), for a bucket that the next push may fuse.
Frontier take_to_fuse(graph::BucketQueue& buckets, Route route);
PushTargets targets_of(graph::BucketQueue& buckets, Route route);

}  // namespace oarlock::detail
