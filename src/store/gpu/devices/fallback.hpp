// Takes a job back to the CPU, on all of its ranks, when a GPU that it does not require fails.
#pragma once

#include <exception>

#include "base/error.hpp"
#include "base/function_ref.hpp"
#include "store/gpu/devices/choose_gpu.hpp"

namespace oarlock::store {

/// Work on a GPU has failed on some rank. All ranks throw this together.
class GpuFailure : public Error {
 public:
  using Error::Error;
};

/// Keeps the ranks in step when the GPU of one fails. That rank leaves its work and makes one
/// collective call, which the others meet in their next check(). If the GPU is required, there are
/// no such calls, and an error passes as it is.
class GpuGuard {
 public:
  GpuGuard(const ChosenGpu& gpu, GpuPeers peers)
      : is_required_(gpu.is_required), peers_(std::move(peers)) {}

  /// Collective. Throws GpuFailure if `work` fails on any rank.
  void run(FunctionRef<void()> work);

  /// Collective. The work calls this right before each of its own collective calls.
  void check();

  /// For a step between two messages, where a rank cannot leave. If it fails, later such steps are
  /// skipped, and the next check() fails.
  void defer_failure(FunctionRef<void()> step);

 private:
  bool is_required_;
  GpuPeers peers_;
  std::string reason_;
};

/// Returns `work(gpu)`. After a GpuFailure it releases the GPU and calls `work` again without one,
/// so `work` must write nothing until it is done with the GPU.
template <class Work>
auto run_with_fallback(ChosenGpu gpu, Console& console, const Work& work) {
  try {
    return work(gpu);
  } catch (const GpuFailure& failure) {
    console.note(fmt::format("using the CPU: the run on {} failed: {}", gpu.name, failure.what()));
  }
  gpu = {};
  return work(gpu);
}

}  // namespace oarlock::store
