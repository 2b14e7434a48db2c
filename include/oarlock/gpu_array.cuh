// A typed array in a .npy file, which CUDA kernels index although it may be far larger than the
// GPU's memory. It needs compute capability 7.5 or later, and -std=c++20.
#pragma once

#include <concepts>
#include <functional>
#include <numeric>
#include <span>
#include <string>

#include "oarlock/array.hpp"
#include "oarlock/detail/gpu/cuda_device.cuh"
#include "oarlock/detail/gpu/row_kernels.hpp"
#include "oarlock/detail/gpu/untyped.hpp"
#include "oarlock/detail/gpu/upkeep.hpp"
#include "oarlock/gpu_options.hpp"
#include "oarlock/gpu_view.hpp"

namespace oarlock {

namespace detail::gpu {

template <class Work>
struct EachItem {
  Work work;
  __device__ void operator()(const Items& items) const { items.each(work); }
};

inline std::shared_ptr<Device> current_device() {
  int ordinal = 0;
  if (const Problem problem = problem_of(cudaGetDevice(&ordinal))) {
    throw InputError(std::string("no usable GPU: ") + problem);
  }
  return std::make_shared<CudaDevice<UpkeepKernels>>(ordinal);
}

}  // namespace detail::gpu

/// A handle: copies share one cache, which lives as long as any of them or any array on it. It and
/// its arrays are for one host thread at a time, and not for a forked child.
class GpuCache {
 public:
  /// On the current GPU, which must also be current in run() and for_each(). Throws InputError if
  /// there is none, the line size is not allowed, or the budget holds fewer than two lines.
  explicit GpuCache(const GpuCacheOptions& options = {})
      : cache_(detail::gpu::current_device(), options) {}

  /// Calls `launch`, which starts kernels, and waits for the GPU. Throws InputError for a kernel's
  /// bad index, and Error for a failure of storage or CUDA. After either of the first two, the
  /// cache keeps the writes that were made, and can be used again. A fault in an array of another
  /// cache is thrown only by that cache's next call.
  ///
  /// In relaunch mode it repeats `launch` until no thread misses. So the kernels must be safe to
  /// repeat and to leave half done, must use no other cache, and must fit in this one: consecutive
  /// lines may fill it, and scattered ones about a fifth of it.
  void run(const std::function<void()>& launch) const { cache_.run(launch); }

  /// Calls `work(index)` on the GPU for each index below `count`, and waits and throws as run()
  /// does. In relaunch mode a call that misses starts again and a finished one is not repeated, so
  /// only the lines of one call must fit.
  ///
  /// `work` is a functor, or with --extended-lambda a __device__ lambda.
  template <class Work>
  void for_each(std::uint64_t count, const Work& work) const {
    run_items(detail::gpu::EachItem<Work>{work}, count);
  }

  GpuCacheCounters counters() const { return cache_.counters(); }

  /// Whether raw drives write straight into the GPU's memory, and not through the host's.
  bool uses_peer_dma() const { return cache_.uses_peer_dma(); }

 private:
  template <class T>
  friend class GpuArray;

  template <class Kernel>
  void run_items(const Kernel& kernel, std::uint64_t count) const {
    // A failure stays with CUDA, where the wait finds it.
    cache_.for_each(count, [&](const detail::gpu::Items& items) {
      detail::gpu::launch_kernel(kernel, items, nullptr);
    });
  }

  detail::gpu::UntypedCache cache_;
};

enum class Pooling { sum, mean };

/// A handle: copies share the open file.
///
/// Lines are written back whole, so one that is open for writing locks out every other GpuArray and
/// Array that would write. Opening it so throws InputError if another is writing, or if the file
/// system's locks may not reach other hosts.
template <class T>
class GpuArray {
 public:
  /// Throws InputError unless the file is a whole .npy of `T` in C order, or stripe_array()'s file
  /// for one. On a cache with drives, `path` is the name of an array there.
  static GpuArray open(const std::filesystem::path& path, const GpuCache& cache,
                       Access access = Access::read_only) {
    return GpuArray({path, detail::numpy_type<T>(), cache.cache_, access == Access::read_write},
                    cache);
  }

  /// Makes a file of zeros, which must not exist yet, and opens it for writing.
  static GpuArray create(const std::filesystem::path& path, const std::vector<std::uint64_t>& shape,
                         const GpuCache& cache) {
    if (cache.cache_.is_on_drives())
      throw InputError("an array gets onto raw drives with oarlock drive put");
    detail::UntypedArray::create_file(path, detail::numpy_type<T>(), shape);
    return open(path, cache, Access::read_write);
  }

  /// In elements.
  std::uint64_t size() const { return array_.view().size; }
  std::uint64_t row_size() const {
    const auto axes = std::span(shape()).subspan(shape().empty() ? 0 : 1);
    return std::accumulate(axes.begin(), axes.end(), std::uint64_t{1}, std::multiplies());
  }
  const std::vector<std::uint64_t>& shape() const { return array_.shape(); }

  GpuView<T> view() const { return GpuView<T>(array_.view()); }

  /// Copies the `count` rows whose numbers are in `rows`, in that order. A row is everything under
  /// one index of the first axis. The pointers are to the GPU's memory, and it waits and throws as
  /// GpuCache::run() does.
  void gather(const std::uint64_t* rows, std::uint64_t count, T* into) const {
    const detail::gpu::GatherRows<T> kernel{table(), rows, into};
    cache_.run_items(kernel, count * kernel.table.lanes);
  }

  /// The same, but row b of `into` is the sum or mean of the rows from rows[bounds[b]] up to
  /// rows[bounds[b + 1]], added in that order, or zeros if there are none. In relaunch mode the
  /// lines of one bag must fit in the cache.
  template <std::floating_point Sum>
  void pool(const std::uint64_t* rows, const std::uint64_t* bounds, std::uint64_t bags, Sum* into,
            Pooling how = Pooling::sum) const {
    const detail::gpu::PoolRows<T, Sum> kernel{table(), rows, bounds, into, how == Pooling::mean};
    cache_.run_items(kernel, bags * kernel.table.lanes);
  }

  /// Makes all earlier writes durable. Destroying the last handle writes them too, but can only
  /// print an error, not throw it.
  void flush() { array_.flush(); }

 private:
  GpuArray(detail::gpu::UntypedGpuArray array, GpuCache cache)
      : array_(std::move(array)), cache_(std::move(cache)) {}

  detail::gpu::RowsOf<T> table() const { return {view(), shape().empty() ? 1 : shape()[0]}; }

  detail::gpu::UntypedGpuArray array_;
  GpuCache cache_;
};

}  // namespace oarlock
