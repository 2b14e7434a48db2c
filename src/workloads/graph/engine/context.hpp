// What the engine and the GPU's kernels run with.
#pragma once

#include <cstdint>

#include "base/text/console.hpp"
#include "graph/storage/graph_dataset.hpp"
#include "oarlock/parallel.hpp"
#include "oarlock/world.hpp"
#include "store/gpu/devices/choose_gpu.hpp"
#include "store/io/read_queue.hpp"

namespace oarlock::store {
class Drives;
}

namespace oarlock::graph {

class HostCopy;

/// A GPU lists at most this many vertices at a time, which bounds the lists' memory.
inline constexpr std::uint64_t most_listed_vertices = std::uint64_t{1} << 22;

/// Where a job's arrays come from. Tests inject faults here.
struct StorageOptions {
  store::ReadQueueFactory open_queue = store::open_read_queue;
  store::GpuLoader load_gpus = store::load_gpu_plugin;
  std::uint64_t vertex_window = most_listed_vertices;
  /// Even if they would all fit in the GPU's memory.
  bool always_caches_arcs = false;
  /// Set if the dataset is one.
  const HostCopy* host_copy = nullptr;
  /// For what outgrows the budget. By default, a folder that is not in memory.
  std::optional<std::filesystem::path> scratch;
  /// Raw drives that hold the dataset, from which one rank's GPU reads the arcs.
  std::shared_ptr<store::Drives> drives;
};

struct GraphContext {
  const GraphDataset& graph;
  World& world;
  Team& team;
  Console& console;
  /// What the algorithm's own arrays leave for offsets and edges.
  std::uint64_t edge_memory_bytes = 0;
  StorageOptions storage;
  store::ChosenGpu gpu;
  /// No user's code runs between the steps, which might wait for other ranks outside the world.
  bool is_whole_program = false;
  bool reads_sparingly = false;

  std::uint64_t bytes_read = 0;
  /// Time spent bringing whole arrays into memory.
  double load_seconds = 0;
};

}  // namespace oarlock::graph
