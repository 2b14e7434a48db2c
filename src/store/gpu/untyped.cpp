// The public GpuCache and GpuArray, behind their headers.
#include "oarlock/detail/gpu/untyped.hpp"

#include "store/gpu/device_cache.hpp"

namespace oarlock::detail::gpu {

UntypedCache::UntypedCache(std::shared_ptr<Device> device, const GpuCacheOptions& options)
    : cache_(std::make_shared<store::DeviceCache>(std::move(device), options,
                                                  store::queue_options_for(options))) {}

void UntypedCache::run(const std::function<void()>& launch) const {
  cache_->run(launch);
}

void UntypedCache::for_each(std::uint64_t count,
                            const std::function<void(const Items&)>& launch) const {
  cache_->for_each(count, launch);
}

GpuCacheCounters UntypedCache::counters() const {
  return cache_->counters();
}

bool UntypedCache::is_on_drives() const {
  return cache_->drives() != nullptr;
}

bool UntypedCache::uses_peer_dma() const {
  return cache_->has_buffers_on_gpu();
}

UntypedGpuArray::UntypedGpuArray(const std::filesystem::path& path, const std::string& type,
                                 const UntypedCache& cache, bool writable) {
  auto volume = cache.cache_->open(path, writable);
  if (volume.header().type != type) {
    throw_input_error("{} holds elements of type {}, not {}", path.string(), volume.header().type,
                      type);
  }
  // The deleter keeps the cache for as long as the array, also when a handle is assigned to.
  array_.reset(new store::DeviceArray(*cache.cache_, std::move(volume)),
               [kept = cache.cache_](store::DeviceArray* array) { delete array; });
}

const ArrayView& UntypedGpuArray::view() const {
  return array_->untyped_view();
}

const std::vector<std::uint64_t>& UntypedGpuArray::shape() const {
  return array_->volume().header().shape;
}

void UntypedGpuArray::flush() const {
  array_->flush();
}

}  // namespace oarlock::detail::gpu
