// Scans segments on a GPU, which reaches the columns through its cache.
#pragma once

#include <memory>

#include "table/context.hpp"
#include "table/groups/states.hpp"
#include "table/query/scanner.hpp"

namespace oarlock::table {

/// In one call, so that the kernel's sums cannot overflow.
inline constexpr std::uint64_t most_gpu_segments = 4096;

/// What the choice of a GPU depends on.
store::GpuNeeds gpu_use_of(const Query& query);

class GpuScanner {
 public:
  /// The query must have no obstacle, and outlive this.
  GpuScanner(const store::ChosenGpu& gpu, const Table& table, const Query& query,
             const QueryContext& context);
  ~GpuScanner();

  /// Adds to the only group exactly what a Scanner would.
  void scan(std::span<const Candidate> candidates, States& states);

  std::uint64_t bytes_read() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace oarlock::table
