// Reads each rank's arcs once, in order, and then merges the ranks' forests pairwise.
#include "graph/gpu/component_kernels.hpp"
#include "graph/gpu/gpu_edges.hpp"
#include "graph/gpu/gpu_kernels.hpp"
#include "store/gpu/fallback.hpp"

namespace oarlock::graph {
namespace {

void unite_with(Job& job, const Forest& forest, std::span<const std::uint32_t> labels) {
  gpu::Device& device = *job.gpu.device;
  const store::DeviceBuffer<std::uint32_t> window(
      device, std::min(labels.size(), job.storage.vertex_window));
  for (std::uint64_t first = 0; first < labels.size(); first += window.size()) {
    const std::uint64_t count = std::min(window.size(), labels.size() - first);
    window.write(0, labels.subspan(first, count));
    store::run_kernel(device, UniteLabels{forest, window.data(), first}, first, first + count);
  }
}

void read_labels(gpu::Device& device, const store::DeviceBuffer<std::uint32_t>& parents,
                 std::span<std::uint32_t> labels) {
  store::run_kernel(device, FlattenForest{Forest{parents.data()}}, 0, labels.size());
  parents.read(0, labels);
}

Buffer<std::uint32_t> find_components(Job& job, const Partition& part, store::GpuGuard& guard) {
  gpu::Device& device = *job.gpu.device;
  const std::uint64_t vertices = job.graph.info().vertices;
  const store::DeviceBuffer<std::uint32_t> parents(device, vertices);
  const Forest forest{parents.data()};
  store::run_kernel(device, PlantForest{forest}, 0, vertices);
  {
    GpuEdges edges(job, part, {.repeats = false, .state_bytes = gpu_component_bytes(job.graph)});
    edges.run(UniteArcs{forest, edges.all(), edges.targets(), job.graph.info().directed},
              edges.arcs());
  }

  Buffer<std::uint32_t> labels(vertices);
  const auto bytes = std::as_writable_bytes(labels.span());
  const unsigned rank = job.world.rank();
  // All ranks take each step together, so that none merges the labels of a GPU that has failed.
  for (unsigned step = 1; step < job.world.size(); step *= 2) {
    const bool sends = rank % (2 * step) == step;
    if (sends) read_labels(device, parents, labels.span());
    guard.check();
    if (sends) job.world.send(bytes, rank - step);
    if (rank % (2 * step) == 0 && rank + step < job.world.size()) {
      job.world.receive(bytes, rank + step);
      unite_with(job, forest, labels.span());
    }
  }
  if (rank == 0) read_labels(device, parents, labels.span());
  guard.check();
  job.world.broadcast(bytes, 0);
  return labels;
}

}  // namespace

Buffer<std::uint32_t> components_on_gpu(Job& job) {
  const Partition part = balance_arcs(job, Direction::out);
  store::GpuGuard guard(job.gpu, store::GpuPeers(job.world));
  Buffer<std::uint32_t> labels;
  guard.run([&] { labels = find_components(job, part, guard); });
  return labels;
}

/// The window of another rank's labels takes the place of the offsets.
std::uint64_t gpu_component_bytes(const GraphDataset& graph) {
  return (graph.info().vertices + 1) * 12;
}

}  // namespace oarlock::graph
