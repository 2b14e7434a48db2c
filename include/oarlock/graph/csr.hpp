// All the edges at once, for an algorithm that has a faster sequential form.
#pragma once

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

}  // namespace oarlock
