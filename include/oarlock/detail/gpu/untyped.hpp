// The compiled part of GpuCache and GpuArray<T>.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "oarlock/detail/gpu/device.hpp"
#include "oarlock/gpu_options.hpp"

namespace oarlock::store {
class DeviceArray;
class DeviceCache;
}  // namespace oarlock::store

namespace oarlock::detail::gpu {

class UntypedCache {
 public:
  UntypedCache(std::shared_ptr<Device> device, const GpuCacheOptions& options);

  void run(const std::function<void()>& launch) const;
  void for_each(std::uint64_t count, const std::function<void(const Items&)>& launch) const;
  GpuCacheCounters counters() const;
  bool is_on_drives() const;
  bool uses_peer_dma() const;

 private:
  friend class UntypedGpuArray;
  std::shared_ptr<store::DeviceCache> cache_;
};

class UntypedGpuArray {
 public:
  UntypedGpuArray(const std::filesystem::path& path, const std::string& type,
                  const UntypedCache& cache, bool writable);

  const ArrayView& view() const;
  const std::vector<std::uint64_t>& shape() const;
  void flush() const;

 private:
  std::shared_ptr<store::DeviceArray> array_;
};

}  // namespace oarlock::detail::gpu
