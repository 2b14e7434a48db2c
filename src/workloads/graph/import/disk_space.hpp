// Refuses a build that the disks cannot hold.
#pragma once

#include <filesystem>
#include <optional>

#include "graph/edge_sink.hpp"
#include "store/spill.hpp"

namespace oarlock::graph {

/// Throws Error if the graph that `header` announces cannot fit. The first `spill_memory_bytes` of
/// intermediate data need no disk.
void check_disk_space(const SourceHeader& header, const std::filesystem::path& dataset,
                      const std::optional<std::filesystem::path>& scratch,
                      std::uint64_t spill_memory_bytes);

}  // namespace oarlock::graph
