// Sets up the cache, launches the kernels, and brings the totals back.
#include "kmeans/gpu/gpu_passes.hpp"

#include <bit>

#include "kmeans/gpu/lloyd_kernels.hpp"
#include "store/gpu/device_cache.hpp"

namespace oarlock::kmeans {
namespace {

constexpr std::uint64_t most_buffer_bytes = 32 * mebibyte;

TallyLayout layout_of(const Points& points, const Options& options) {
  return {options.clusters, points.columns()};
}

/// The centres, one copy of the totals, and lines enough for a row.
std::uint64_t least_gpu_bytes(const Points& points, const Options& options) {
  return 2 * layout_of(points, options).size() * sizeof(double) + 4 * points.row_bytes();
}

/// A cache that holds all of a rank's points. The margin covers its bookkeeping and uneven sets.
std::uint64_t ample_cache_bytes(const Points& points, unsigned ranks) {
  return points.rows() * points.row_bytes() / ranks / 3 * 4 + 4 * mebibyte;
}

std::uint32_t count_copies(const store::ChosenGpu& gpu, const Points& points,
                           const Options& options) {
  const std::uint64_t room = (gpu.memory_bytes - least_gpu_bytes(points, options)) / 8;
  const std::uint64_t copy_bytes = layout_of(points, options).size() * sizeof(double);
  return std::bit_floor(
      std::min<std::uint64_t>(1 + std::min(room, 16 * mebibyte) / copy_bytes, 256));
}

std::uint64_t cache_bytes_for(const store::ChosenGpu& gpu, const Points& points,
                              const Options& options, unsigned ranks) {
  const std::uint64_t state_bytes =
      (1 + count_copies(gpu, points, options)) * layout_of(points, options).size() * sizeof(double);
  return std::min(gpu.memory_bytes - state_bytes, ample_cache_bytes(points, ranks));
}

}  // namespace

store::GpuNeeds gpu_use_of(const Points& points, const Options& options) {
  return {
      .state_bytes = least_gpu_bytes(points, options),
      .obstacle = points.metric() == Metric::cosine ? "the GPU kernels have no --metric cosine"
                  : points.decoded_row_bytes() == 0
                      ? ""
                      : "the GPU kernels take float32 and float64, as numpy.save() writes them"};
}

std::uint64_t host_bytes_for(const store::ChosenGpu& gpu, const Points& points,
                             const Options& options, unsigned ranks) {
  const std::uint64_t ample_bytes = ample_cache_bytes(points, ranks);
  const bool all_fit = cache_bytes_for(gpu, points, options, ranks) == ample_bytes;
  return 2 * most_buffer_bytes + (all_fit ? 0 : ample_bytes);
}

struct GpuPasses::State {
  const Passes& passes;
  store::ChosenGpu gpu;
  TallyLayout layout;
  std::uint32_t copies;
  store::DeviceBuffer<double> centres{*gpu.device, layout.counts()};
  store::DeviceBuffer<double> tallies{*gpu.device, copies* layout.size()};
  store::DeviceBuffer<std::uint64_t> faulty_row{*gpu.device, 1, 0xff};
  std::optional<store::DeviceCache> cache;
  std::optional<store::DeviceArray> values;
};

GpuPasses::GpuPasses(const store::ChosenGpu& gpu, const Passes& passes, const Options& options,
                     std::uint64_t host_bytes)
    : state_(new State{passes, gpu, layout_of(passes.points(), options),
                       count_copies(gpu, passes.points(), options)}) {
  const KmeansContext& context = passes.context();
  const std::uint64_t cache_bytes =
      cache_bytes_for(gpu, passes.points(), options, context.world.size());
  const std::uint64_t buffer_bytes = std::min(host_bytes / 2, most_buffer_bytes);
  // The host's rate of commands is the limit, but a small cache needs many lines more than that.
  const bool takes_large_lines = cache_bytes >= 256 * mebibyte;
  state_->cache.emplace(
      gpu.device,
      GpuCacheOptions{.memory_bytes = cache_bytes,
                      .line_bytes = (takes_large_lines ? 16 : 4) * kibibyte,
                      .host_memory_bytes = host_bytes - std::min(host_bytes, 2 * most_buffer_bytes),
                      .relaunch = gpu.relaunches},
      store::QueueOptions{store::host_threads(store::consumer_threads(context.team.size()),
                                              context.hooks.open_queue),
                          std::max(buffer_bytes, 256 * kibibyte)});
  state_->values.emplace(*state_->cache, store::Volume(passes.points().array()));
}

GpuPasses::~GpuPasses() = default;

PassTotals GpuPasses::tally(const Matrix& centres) {
  State& state = *state_;
  const Points& points = state.passes.points();
  const BlockPlan& plan = state.passes.plan();
  const World& world = state.passes.context().world;
  const bool has_last_block = (plan.all_blocks - 1) % world.size() == world.rank();
  const std::uint64_t items =
      points.is_part()
          ? points.stored_rows().size()
          : plan.own_blocks * plan.block_rows -
                (has_last_block ? plan.all_blocks * plan.block_rows - points.rows() : 0);

  state.centres.write(0, centres.values);
  state.tallies.fill(0);
  const OwnRows rows = points.is_part() ? OwnRows{plan.block_rows, 0, 1}
                                        : OwnRows{plan.block_rows, world.rank(), world.size()};
  const GpuTallies tallies{state.layout, state.copies, state.tallies.data(),
                           state.faulty_row.data()};
  const auto run = [&]<class Real>(Real) {
    state.cache->run_items(
        TallyPoints<Real>{state.values->view<Real>(), rows, state.centres.data(), tallies}, items);
  };
  points.is_wide() ? run(0.0) : run(0.0F);
  if (const std::uint64_t row = state.faulty_row.get(); row < points.rows()) {
    points.read(points.stored_rows().first + row, 1);
    points.throw_overflow();
  }
  store::run_kernel(*state.gpu.device, FoldTallies{tallies}, 0, state.layout.size());
  PassTotals total(centres);
  state.tallies.read(0, total.values.span());
  return total;
}

std::uint64_t GpuPasses::bytes_read() const {
  return state_->cache->counters().bytes_read;
}

}  // namespace oarlock::kmeans
