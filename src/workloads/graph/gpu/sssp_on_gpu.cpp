// Shortest paths in rounds, each of which relaxes the arcs of the nearest pending vertices: a
// bucket whose width adapts to keep the GPU busy. As on the CPU, any order of rounds ends at the
// same distances, bit for bit.
#include <bit>
#include <cmath>

#include "graph/gpu/gpu_algorithms.hpp"
#include "graph/gpu/gpu_edges.hpp"
#include "graph/gpu/kernels/sssp_kernels.hpp"
#include "store/gpu/devices/fallback.hpp"

namespace oarlock::graph {
namespace {

class BucketSearch {
  static constexpr std::uint64_t nothing_pending = ~std::uint64_t{0};

 public:
  BucketSearch(GraphContext& context, const Partition& part, store::GpuGuard& guard)
      : context_(context),
        guard_(guard),
        device_(*context.gpu.device),
        vertices_(context.graph.info().vertices),
        part_(part),
        distances_(device_, vertices_, 0xff),
        settled_(device_, vertices_, 0xff),
        listed_(device_, std::min(vertices_, context.storage.vertex_window)),
        numbers_(device_, listed_.size()),
        tally_(device_, 1),
        edges_(
            context, part_,
            {.weights = Weights::lengths, .state_bytes = gpu_search_bytes(context.graph, true)}) {}

  /// An unreached vertex has a NaN.
  Buffer<double> run(std::uint32_t source) && {
    if (own_.contains(source)) distances_.set(0, source);
    Progress progress(context_.console, "arcs relaxed", 0);
    for (std::uint64_t nearest = 0; nearest != nothing_pending; nearest = agree_on_nearest()) {
      const std::uint64_t arcs = relax_up_to(bound_from(nearest));
      progress.advance(arcs);
      adapt_width(arcs);
      if (context_.world.size() > 1) share_offers();
    }
    Buffer<double> result(vertices_);
    distances_.read(own_.first, result.span().subspan(own_.first, own_.size()));
    guard_.check();
    context_.world.all_gather(result.span(), part_);
    return result;
  }

 private:
  struct Offered {
    std::uint64_t distance;
    std::uint64_t vertex;
  };

  SearchState state() const {
    return {distances_.data(), settled_.data(), listed_.data(), numbers_.data(), tally_.data()};
  }

  template <class Kernel>
  std::uint64_t tally(const Kernel& kernel, std::uint64_t first, std::uint64_t last,
                      std::uint64_t start = 0) {
    tally_.set(start);
    store::run_kernel(device_, kernel, first, last);
    return tally_.get();
  }

  std::uint64_t agree_on_nearest() {
    const std::uint64_t own = tally(FindNearest{state()}, own_.first, own_.last, nothing_pending);
    guard_.check();
    // Without the top bit, which no distance has, so that it matters not how an MPI takes it.
    const std::uint64_t all =
        context_.world.all_reduce(std::min(own, nothing_pending / 2), Reduction::min);
    return all == nothing_pending / 2 ? nothing_pending : all;
  }

  std::uint64_t bound_from(std::uint64_t nearest) {
    const auto distance = std::bit_cast<double>(nearest);
    if (width_ == 0) width_ = distance;
    return std::bit_cast<std::uint64_t>(distance + width_);
  }

  /// A wider bucket relaxes some arcs again, but fills the GPU and lets neighbours share a read.
  void adapt_width(std::uint64_t arcs) {
    const std::uint64_t wanted = edges_.arcs() / 32 + 1;
    if (arcs < wanted) width_ = std::min(2 * width_, 0x1p969);
    if (arcs > 4 * wanted) width_ /= 2;
  }

  std::uint64_t relax_up_to(std::uint64_t bound) {
    std::uint64_t relaxed_arcs = 0;
    for (std::uint64_t first = own_.first; first < own_.last; first += listed_.size()) {
      const std::uint64_t counts = tally(ListBucket{state(), edges_.own(), bound}, first,
                                         std::min(first + listed_.size(), own_.last));
      const std::uint64_t length = counts >> SearchState::arc_bits;
      const std::uint64_t arcs = counts - (length << SearchState::arc_bits);
      const ArcList list{edges_.own(), listed_.data(), numbers_.data(), length, 0};
      edges_.run(RelaxArcs{state(), list, edges_.targets(), edges_.weights()}, arcs);
      relaxed_arcs += arcs;
    }
    return relaxed_arcs;
  }

  /// Tells the owners of other ranks' vertices the distances found for them.
  void share_offers() {
    for (std::uint64_t first = 0; first < vertices_; first += listed_.size()) {
      const std::uint64_t count = tally(ListOffers{state(), own_.first, own_.last}, first,
                                        std::min(first + listed_.size(), vertices_));
      Buffer<std::uint32_t> vertices(count);
      Buffer<std::uint64_t> distances(count);
      listed_.read(0, vertices.span());
      numbers_.read(0, distances.span());
      guard_.check();
      send_offers(vertices.span(), distances.span());
      guard_.check();
    }
  }

  void send_offers(std::span<const std::uint32_t> vertices,
                   std::span<const std::uint64_t> distances) {
    constexpr std::size_t round_offers = 1 << 15;
    for (std::size_t done = 0; context_.world.all_reduce(done < vertices.size());
         done += round_offers) {
      std::vector<std::vector<Offered>> offers(context_.world.size());
      for (const std::size_t at : Range(done, std::min(done + round_offers, vertices.size()))) {
        offers[part_.owner(vertices[at])].push_back({distances[at], vertices[at]});
      }
      for (const std::vector<Offered>& received : context_.world.all_to_all(offers)) {
        guard_.defer_failure([&] { accept(received); });
      }
    }
  }

  void accept(std::span<const Offered> offers) {
    std::vector<std::uint32_t> vertices;
    std::vector<std::uint64_t> distances;
    for (const Offered& offer : offers) {
      vertices.push_back(static_cast<std::uint32_t>(offer.vertex));
      distances.push_back(offer.distance);
      if (vertices.size() < listed_.size() && &offer != &offers.back()) continue;
      listed_.write(0, vertices);
      numbers_.write(0, distances);
      store::run_kernel(device_, AcceptOffers{state()}, 0, vertices.size());
      vertices.clear();
      distances.clear();
    }
  }

  GraphContext& context_;
  store::GpuGuard& guard_;
  gpu::Device& device_;
  std::uint64_t vertices_;
  const Partition& part_;
  Range own_ = part_.own();
  store::DeviceBuffer<std::uint64_t> distances_;
  store::DeviceBuffer<std::uint64_t> settled_;
  store::DeviceBuffer<std::uint32_t> listed_;
  store::DeviceBuffer<std::uint64_t> numbers_;
  store::DeviceBuffer<std::uint64_t> tally_;
  GpuEdges edges_;
  double width_ = 0;
};

}  // namespace

Buffer<double> distances_on_gpu(GraphContext& context, std::uint32_t source) {
  const Partition part = balance_arcs(context, Direction::out);
  store::GpuGuard guard(context.gpu, store::GpuPeers(context.world));
  Buffer<double> distances;
  guard.run([&] { distances = BucketSearch(context, part, guard).run(source); });
  for (double& distance : distances) {
    if (std::isnan(distance)) distance = HUGE_VAL;
  }
  return distances;
}

}  // namespace oarlock::graph
