// All the edges at once, for an algorithm that has a faster sequential form.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "oarlock/graph/graph.hpp"

namespace oarlock {

/// Compressed sparse rows, by the vertices' numbers. They are the engine's own, and are valid until
/// the next call that takes memory or goes along edges. Meanwhile any vertex indexes a VertexArray.
struct Csr {
  const std::uint64_t* offsets;
  const std::uint32_t* targets;
  /// Zeroed, and the caller's to use.
  std::shared_ptr<void> work_memory;

  std::span<const std::uint32_t> neighbours(std::uint64_t vertex) const {
    return {targets + offsets[vertex], targets + offsets[vertex + 1]};
  }
};

/// Nothing unless there is one rank, with 32-bit vertex numbers, whose budget holds the decoded
/// edges and `work_bytes` more.
std::optional<Csr> csr_in_memory(Graph& graph, Direction direction, std::uint64_t work_bytes);

/// Whether one thread is through the graph before the engine's parallel steps would be.
inline bool is_small_or_thin(const Graph& graph) {
  return graph.edges() < std::max<std::uint64_t>(1 << 22, 3 * graph.vertices());
}

/// The same lists for a thin graph beyond memory, in which neighbours have near numbers. It holds
/// those of a few runs of vertices. For one thread of a lone rank, with 32-bit vertex numbers.
class CsrWindows {
 public:
  /// What it takes of the budget.
  static constexpr std::uint64_t bytes = 512 << 10;

  CsrWindows(Graph& graph, Direction direction);

  /// Valid until the next call. Nothing if the graph does not suit it: there are other ranks, a run
  /// has too many edges, or the calls have jumped between runs too often.
  std::optional<std::span<const std::uint32_t>> neighbours(std::uint64_t vertex) {
    ++calls_;
    Window& window = windows_[vertex / run_vertices % window_count];
    if (window.end != vertex - vertex % run_vertices + run_vertices && !load(vertex, window))
      return std::nullopt;
    const auto [first, size] = window.lists[vertex % run_vertices];
    return std::span(&window.targets[first], size);
  }

 private:
  static constexpr std::size_t run_vertices = 2048;
  static constexpr std::size_t window_count = 4;

  struct Window {
    std::uint64_t end;
    /// Where each list starts, and its length.
    std::array<std::array<std::uint32_t, 2>, run_vertices> lists;
    std::array<std::uint32_t, 13 * run_vertices> targets;
  };

  bool load(std::uint64_t vertex, Window& window);

  graph::Engine& engine_;
  Direction direction_;
  std::shared_ptr<void> memory_;
  Window* windows_;
  std::uint64_t calls_ = 0;
  std::uint64_t loads_ = 0;
};

}  // namespace oarlock
