// Plans the memory, then seeds, iterates, and measures the result in a last pass.
#include "kmeans/clustering.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/stopwatch.hpp"
#include "kmeans/gpu/gpu_passes.hpp"
#include "kmeans/lloyd/lloyd.hpp"
#include "kmeans/lloyd/seeding.hpp"
#include "store/gpu/devices/fallback.hpp"

namespace oarlock::kmeans {
namespace {

/// What rank 0 knows and the others must.
struct Terms {
  std::uint64_t rows;
  std::uint64_t columns;
  bool seeds;
  bool labels;
};

Terms agree_on_terms(const Points& points, const Options& options, std::optional<Matrix>& start,
                     bool labels, World& world) {
  if (world.rank() == 0 && start &&
      (start->rows() != options.clusters || start->columns != points.columns() ||
       !std::ranges::all_of(start->values, [](double value) { return std::isfinite(value); }))) {
    throw_input_error("the start must be {} rows of {} finite numbers", options.clusters,
                      points.columns());
  }
  if (labels && points.is_part()) throw InputError("points in parts cannot be labelled in order");
  Terms terms{points.rows(), points.columns(), !start, labels};
  world.broadcast(terms);
  if (terms.rows != points.rows() || terms.columns != points.columns()) {
    throw_error("{} was replaced while the ranks were opening it; run the command again",
                points.name());
  }
  if (terms.seeds) return terms;
  if (world.rank() != 0) start.emplace(0, points.columns());
  world.broadcast(start->values);
  for (std::size_t row = 0; points.metric() == Metric::cosine && row < start->rows(); ++row) {
    if (normalise(start->row(row))) continue;
    throw_input_error(
        "--init: row {} (counted from 0) is all zeros, and so has no direction for --metric cosine",
        row);
  }
  return terms;
}

void record_totals(const PassTotals& total, const Passes& passes, Clustering& result) {
  passes.context().world.all_reduce(total.summary());
  if (!std::isfinite(total.inertia())) passes.points().throw_overflow();
  result.inertia = total.inertia() / (passes.points().metric() == Metric::cosine ? 2 : 1);
  result.sizes.assign(total.counts().begin(), total.counts().end());
}

/// The labels come from a last pass on the CPU, so nothing is written before the GPU is done.
Clustering cluster_on(const store::ChosenGpu& gpu, const Points& points, const Options& options,
                      const Terms& terms, std::optional<Matrix> start, const LabelSink& labels,
                      const KmeansContext& context) {
  World& world = context.world;
  std::uint64_t gpu_host_bytes =
      gpu.device ? host_bytes_for(gpu, points, options, world.size()) : 0;
  BlockPlan plan = make_plan(points, options, terms.seeds, context, gpu_host_bytes);
  // Only the CPU's next pass could use such work.
  if (gpu.device) plan.head_blocks = plan.bounded_blocks = 0;

  const Stopwatch loading;
  Passes passes(points, options.clusters, plan, context);
  std::optional<GpuPasses> on_gpu;
  store::GpuGuard guard(gpu, store::GpuPeers(world));
  if (gpu.device) guard.run([&] { on_gpu.emplace(gpu, passes, options, gpu_host_bytes); });
  const double load_seconds = world.all_reduce(loading.seconds(), Reduction::max);

  const Stopwatch working;
  const auto tally_of = [&](const Matrix& centres) {
    if (!on_gpu) return passes.tally(centres);
    std::optional<PassTotals> tally;
    guard.run([&] { tally.emplace(on_gpu->tally(centres)); });
    return std::move(tally).value();
  };
  Clustering best;
  double seeding_seconds = 0;
  for (std::uint64_t attempt = 0; attempt < options.starts; ++attempt) {
    const Stopwatch seeding;
    Clustering result{
        .centres = terms.seeds ? seed_centres(passes, options.clusters, options.seed + attempt)
                               : std::move(*start)};
    seeding_seconds += terms.seeds ? seeding.seconds() : 0;
    const LloydOutcome course = iterate(passes, tally_of, options, result.centres);
    result.iterations = course.iterations;
    result.converged = course.converged;
    if (options.starts > 1 || !terms.labels)
      record_totals(tally_of(result.centres), passes, result);
    // A gain that rounding could explain would make the winner depend on the ranks.
    if (attempt == 0 || result.inertia < best.inertia * (1 - 1e-12)) best = std::move(result);
  }
  if (terms.labels) {
    record_totals(passes.tally_and_label(best.centres, labels, options.distances), passes, best);
  }

  best.device = gpu.device ? gpu.name : "cpu";
  best.seconds = working.seconds();
  best.seeding_seconds = seeding_seconds;
  best.load_seconds = load_seconds;
  best.bytes_read =
      world.all_reduce(passes.blocks().bytes_read() + (on_gpu ? on_gpu->bytes_read() : 0));
  return best;
}

}  // namespace

Clustering cluster(const Points& points, const Options& options, std::optional<Matrix> start,
                   const LabelSink& labels, const KmeansContext& context) {
  World& world = context.world;
  const Terms terms = agree_on_terms(points, options, start, static_cast<bool>(labels), world);
  check_job(points, options, terms.seeds, context.memory_bytes, world.ranks_on_host());
  const auto run_on = [&](const store::ChosenGpu& gpu) {
    // The CPU may need the start again.
    return cluster_on(gpu, points, options, terms, gpu.device ? start : std::exchange(start, {}),
                      labels, context);
  };
  return store::run_with_fallback(
      store::choose_gpu(options.gpu, gpu_use_of(points, options), store::GpuPeers(world),
                        context.hooks.load_gpus, context.console),
      context.console, run_on);
}

}  // namespace oarlock::kmeans
