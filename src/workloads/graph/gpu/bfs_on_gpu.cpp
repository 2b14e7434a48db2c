// Breadth-first search by frontiers. Each level lists the next as it finds it. Only a level that
// outgrows its list is found again by a scan of the vertices, a part at a time.
//
// A rank has a level for every vertex. That of another rank's vertex is the one at which this rank
// first heard of it, and may be too high. A pull is not misled by that: the neighbours of a vertex
// whose true level is lower have all been reached.
#include "graph/gpu/gpu_algorithms.hpp"
#include "graph/gpu/gpu_edges.hpp"
#include "graph/gpu/kernels/bfs_kernels.hpp"
#include "store/gpu/devices/fallback.hpp"

namespace oarlock::graph {
namespace {

class FrontierSearch {
 public:
  FrontierSearch(GraphContext& context, const Partition& part, store::GpuGuard& guard)
      : context_(context),
        guard_(guard),
        device_(*context.gpu.device),
        part_(part),
        levels_(device_, context.graph.info().vertices, 0xff),
        capacity_(divide_up(std::min(levels_.size(), context.storage.vertex_window), 2)),
        vertices_(device_, 2 * capacity_),
        starts_(device_, 2 * capacity_),
        counts_(device_, 2),
        remote_(device_, levels_.size() - own_.size()),
        remote_count_(device_, 1),
        bitmap_(device_, is_alone() ? 0 : Bits::words_for(levels_.size())),
        edges_(context, part, {.state_bytes = gpu_search_bytes(context.graph, false)}) {}

  Buffer<std::uint32_t> run(std::uint32_t source) && {
    // In relaunch mode all the lines of an item must fit, and those of a hub may not.
    const bool may_pull = !context_.graph.info().directed && !on_any_rank(edges_.relaunches());
    levels_.set(0, source);
    Progress progress(context_.console, "arcs reached", 0);
    FrontierCounts found;
    if (own_.contains(source)) found = list(source, source + std::uint64_t{1});
    for (;; ++level_) {
      std::array totals{FrontierCounts::length_of(found.listed), found.all_arcs};
      world().all_reduce(totals);
      const auto [listed, arcs] = totals;
      if (listed == 0) break;
      progress.advance(arcs);
      counts_.set({}, (level_ + 1) % 2);
      if (may_pull && arcs > context_.graph.arcs() / 20) {
        pull();
      } else {
        push(found);
      }
      found = counts_.get((level_ + 1) % 2);
    }
    Buffer<std::uint32_t> result(levels_.size());
    levels_.read(own_.first, result.span().subspan(own_.first, own_.size()));
    world().all_gather(result.span(), part_);
    return result;
  }

 private:
  bool is_alone() const { return context_.world.size() == 1; }

  /// For one collective call, with no use of the GPU before it.
  World& world() {
    guard_.check();
    return context_.world;
  }
  bool on_any_rank(bool holds) { return world().all_reduce(std::uint64_t{holds}) > 0; }

  /// Levels take the two lists in turn.
  FrontierList frontier(std::uint32_t level) const {
    const std::uint64_t half = level % 2;
    return {edges_.own(), vertices_.data() + half * capacity_, starts_.data() + half * capacity_,
            capacity_, counts_.data() + half};
  }

  NextLevel next_level() const {
    return {levels_.data(), level_ + 1,     frontier(level_ + 1),
            own_.size(),    remote_.data(), remote_count_.data()};
  }

  /// Makes the present level's list of those of its vertices that lie in the range.
  FrontierCounts list(std::uint64_t first, std::uint64_t last) {
    counts_.set({}, level_ % 2);
    store::run_kernel(device_, ListLevel{levels_.data(), level_, frontier(level_)}, first, last);
    return counts_.get(level_ % 2);
  }

  void push(const FrontierCounts& found) {
    if (FrontierCounts::length_of(found.listed) <= capacity_) {
      push_list(found);
    } else {
      for (std::uint64_t first = own_.first; first < own_.last; first += capacity_)
        push_list(list(first, std::min(first + capacity_, own_.last)));
    }
    if (!is_alone()) tell_owners();
  }

  void push_list(const FrontierCounts& counts) {
    const FrontierList present = frontier(level_);
    const ArcList arcs{edges_.own(), present.vertices, present.starts,
                       FrontierCounts::length_of(counts.listed), 0};
    edges_.run(PushLevel{arcs, edges_.targets(), next_level()},
               FrontierCounts::arcs_of(counts.listed));
  }

  /// Sends the other ranks' vertices that this level has reached.
  void tell_owners() {
    constexpr std::uint64_t round_vertices = 1 << 16;
    for (const std::uint64_t count = remote_count_.get(); on_any_rank(sent_ < count);) {
      std::vector<std::uint32_t> reached(std::min(count - sent_, round_vertices));
      remote_.read(sent_, std::span(reached));
      sent_ += reached.size();
      std::vector<std::vector<std::uint32_t>> parts(context_.world.size());
      for (const std::uint32_t vertex : reached)
        parts[part_.owner(vertex)].push_back(vertex);
      reached.clear();
      for (const auto& part : world().all_to_all(parts))
        reached.insert(reached.end(), part.begin(), part.end());
      accept(reached);
    }
  }

  /// They pass through the present level's list, which has been used.
  void accept(std::span<const std::uint32_t> reached) {
    for (std::size_t first = 0; first < reached.size(); first += capacity_) {
      const auto part = reached.subspan(first, std::min(capacity_, reached.size() - first));
      vertices_.write(level_ % 2 * capacity_, part);
      store::run_kernel(device_, AcceptLevel{frontier(level_).vertices, next_level()}, 0,
                        part.size());
    }
  }

  void pull() {
    if (!is_alone()) share_level();
    edges_.run(PullLevel{edges_.targets(), next_level()}, own_.size());
  }

  /// Shows every rank the whole of the present level.
  void share_level() {
    std::vector<std::size_t> bounds{0};
    for (unsigned rank = 0; rank < context_.world.size(); ++rank)
      bounds.push_back(Bits::words_for(part_.of(rank).last));
    const Partition words = Partition::from_bounds(context_.world, std::move(bounds));
    const LevelBitmap bitmap{levels_.data(), levels_.size(), level_, bitmap_.data()};
    Buffer<std::uint64_t> all(bitmap_.size());
    store::run_kernel(device_, PackLevel{bitmap}, words.own().first, words.own().last);
    bitmap_.read(words.own().first, all.span().subspan(words.own().first, words.own().size()));
    world().all_gather(all.span(), words);
    bitmap_.write(0, all.span());
    store::run_kernel(device_, UnpackLevel{bitmap}, 0, levels_.size());
  }

  GraphContext& context_;
  store::GpuGuard& guard_;
  gpu::Device& device_;
  const Partition& part_;
  Range own_ = part_.own();
  store::DeviceBuffer<std::uint32_t> levels_;
  std::uint64_t capacity_;
  store::DeviceBuffer<std::uint32_t> vertices_;
  store::DeviceBuffer<std::uint64_t> starts_;
  store::DeviceBuffer<FrontierCounts> counts_;
  store::DeviceBuffer<std::uint32_t> remote_;
  store::DeviceBuffer<std::uint64_t> remote_count_;
  store::DeviceBuffer<std::uint64_t> bitmap_;
  GpuEdges edges_;
  std::uint32_t level_ = 0;
  /// How many of `remote_` their owners know of.
  std::uint64_t sent_ = 0;
};

}  // namespace

Buffer<std::uint32_t> levels_on_gpu(GraphContext& context, std::uint32_t source) {
  const Partition part = balance_arcs(context, Direction::out);
  store::GpuGuard guard(context.gpu, store::GpuPeers(context.world));
  Buffer<std::uint32_t> levels;
  guard.run([&] { levels = FrontierSearch(context, part, guard).run(source); });
  return levels;
}

}  // namespace oarlock::graph
