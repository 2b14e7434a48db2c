// The pass of an iteration on a GPU, which reaches the points through its cache.
#pragma once

#include <memory>

#include "kmeans/lloyd/passes.hpp"

namespace oarlock::kmeans {

/// What the choice of a GPU depends on.
store::GpuNeeds gpu_use_of(const Points& points, const Options& options);

/// How much of the host's memory a rank's `gpu` could use, for buffers and as a second tier.
std::uint64_t host_bytes_for(const store::ChosenGpu& gpu, const Points& points,
                             const Options& options, unsigned ranks);

class GpuPasses {
 public:
  /// It takes `host_bytes` of the host's memory.
  GpuPasses(const store::ChosenGpu& gpu, const Passes& passes, const Options& options,
            std::uint64_t host_bytes);
  ~GpuPasses();

  /// As Passes::tally(), but for the marks and the rounding of the sums.
  PassTotals tally(const Matrix& centres);

  std::uint64_t bytes_read() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace oarlock::kmeans
