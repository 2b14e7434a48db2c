// Chooses where a build spills, and refuses one that the disks cannot hold.
#pragma once

#include <filesystem>
#include <optional>

#include "graph/edge_sink.hpp"

namespace oarlock::graph {

/// `chosen` if it is set, and an InputError if no file can be made there. Otherwise the first that
/// is writable and not in memory of the dataset's folder, TMPDIR, /var/tmp and the cache folder.
std::optional<std::filesystem::path> scratch_folder(
    const std::optional<std::filesystem::path>& chosen, const std::filesystem::path& dataset);

/// Throws Error if the graph that `header` announces cannot fit. The first `spill_memory_bytes` of
/// intermediate data need no disk.
void check_disk_space(const SourceHeader& header, const std::filesystem::path& dataset,
                      const std::optional<std::filesystem::path>& scratch,
                      std::uint64_t spill_memory_bytes);

}  // namespace oarlock::graph
